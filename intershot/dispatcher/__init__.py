"""The one place that decides what runs, where and when."""
