"""Globus Transfer, through globus-sdk."""
