"""SSH: logging in to a site and running sh scripts there."""
