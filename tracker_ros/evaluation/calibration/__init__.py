"""Fits the long-term decision's weights to labelled sequences."""
