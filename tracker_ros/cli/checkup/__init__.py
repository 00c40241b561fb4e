"""The checks of `doctor`. They work even where NumPy or OpenCV cannot be imported."""
