"""Measurements of `halfpixel resize` on many files."""
