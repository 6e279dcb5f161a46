"""EFIT: magnetic equilibrium reconstruction."""
