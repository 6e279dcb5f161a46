"""The `ship` code, which copies a shot's tree files to a site."""
