"""What a camera gives: encodings, wide pixel values, the lens and depth."""
