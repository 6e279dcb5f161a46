"""Adapters for outside systems, one each."""
