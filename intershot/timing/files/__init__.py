"""Timings as CSV and Parquet."""
