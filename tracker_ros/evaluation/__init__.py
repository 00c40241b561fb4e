"""Sequences, metrics, peers and plots."""
