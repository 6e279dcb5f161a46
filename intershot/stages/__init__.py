"""The work of an attempt. Each task can resume from the ledger and the spool."""
