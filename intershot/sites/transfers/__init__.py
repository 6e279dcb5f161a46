"""The ways to move a job's files to and from a site, one module each."""
