"""Figures as people read them."""


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    size = abs(seconds)
    if size < 0.0005:
        return "0 s"
    decimals = 0 if size >= 99.95 else 1 if size >= 0.995 else 2 if size >= 0.0095 else 3
    return f"{seconds:.{decimals}f} s".replace("-", "−")


def percent(share: float | None) -> str:
    """Never 100% or 0% unless it is so."""
    if share is None:
        return "–"
    if 0 < share < 0.01 or 0.99 < share < 1:
        return f"{min(max(share, 0.001), 0.999):.1%}"
    return f"{share:.0%}".replace("-", "−")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
