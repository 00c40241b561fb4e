"""Times trackers beside their peers, for `bench`."""
