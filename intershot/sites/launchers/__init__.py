"""The ways to start a job on a site, one module each."""
