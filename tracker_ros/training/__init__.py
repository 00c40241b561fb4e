"""Training data, losses, recipes and export."""
