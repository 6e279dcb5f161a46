"""Between-pulse analysis for tokamaks."""
