"""The facility file: one machine and its set-up."""
