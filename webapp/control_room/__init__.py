"""The one screen that shows the run day."""
