"""Helpers shared by all the Python tests."""
