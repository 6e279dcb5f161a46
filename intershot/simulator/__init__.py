"""A simulated tokamak and stand-ins for outside services; for the demo, tests and benchmarks only."""
