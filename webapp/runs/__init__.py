"""The list of runs, and a page for each."""
