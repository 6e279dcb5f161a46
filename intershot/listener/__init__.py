"""Hears a shot's phases, by MDSplus events and by polling."""
