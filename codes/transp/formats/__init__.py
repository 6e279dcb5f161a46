"""Readers and writers of TRANSP's files: ufiles, the namelist and the CDF."""
