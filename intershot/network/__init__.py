"""Measures the paths to sites and servers."""
