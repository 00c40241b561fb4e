"""Writes every output, so that no fault costs a file."""
