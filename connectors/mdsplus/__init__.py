"""MDSplus over its mdsip protocol, and its events."""
