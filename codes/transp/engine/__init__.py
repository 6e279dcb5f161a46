"""`intershot-powerbalance`: an open power balance that reads and writes the files of TRANSP."""
