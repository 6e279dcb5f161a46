"""The timing analysis's pages. What needs pandas is imported at first use, so that the server starts fast."""
