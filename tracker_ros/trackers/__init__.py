"""Short-term trackers, one file a method."""
