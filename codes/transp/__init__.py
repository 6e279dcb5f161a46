"""TRANSP: interpretive transport analysis."""
