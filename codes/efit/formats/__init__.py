"""EFIT's files: k (input), g (equilibrium), a (global quantities) and m (measurements)."""
