"""Measures halfpixel-server under load. docs/load.md describes each row."""
