"""The paths to sites, as `intershot probe` has measured them."""
