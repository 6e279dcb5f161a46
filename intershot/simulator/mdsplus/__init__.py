"""An MDSplus server on loopback: a real mdsip where one is installed, else a stand-in for it."""
