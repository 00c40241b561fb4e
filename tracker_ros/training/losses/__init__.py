"""What each network is trained to do with a batch of clips, one file a method."""
