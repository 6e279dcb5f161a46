"""The REST API. Its operations call what the pages call."""
