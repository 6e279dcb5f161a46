"""Any program, described in the facility file alone."""
