"""Moves files over many SSH connections at once. The site needs only sh, GNU coreutils, find and tar."""
