"""Fires shots at the simulated facility while faults are injected, then audits what is left."""
