"""Torch modules, one file a method."""
