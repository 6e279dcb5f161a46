"""A tokamak of our own design, whose measurements are computed from known equilibria."""
