"""What is wrong now, and telling people of it."""
