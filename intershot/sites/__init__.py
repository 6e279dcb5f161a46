"""Places to compute: a transfer method plus a launcher."""
