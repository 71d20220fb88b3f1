"""Text to PNG frames: clean, turn into glyphs, lay out, rasterise, encode."""
