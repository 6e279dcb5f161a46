"""Kinds of program: signals in, files out; files in, results out."""
