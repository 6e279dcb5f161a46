"""`intershot-equilibrium`: magnetics-only reconstruction after Lao et al., Nucl. Fusion 25 (1985) 1611."""
