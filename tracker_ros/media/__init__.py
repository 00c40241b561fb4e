"""Videos, image folders, bags, overlays and drawn scenes."""
