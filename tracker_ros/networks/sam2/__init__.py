"""SAM 2.1 on a small crop, as fixed-shape graphs over the weights of the `transformers` model."""
