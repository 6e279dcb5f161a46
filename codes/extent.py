"""How much of a discharge some settings cover, judging by an earlier run."""

Bounds = tuple[float | None, float | None]


def covered(asked: Bounds, earlier: Bounds, reached: tuple[float, float]) -> float:
    """The length of `asked` that has plasma. An earlier run was asked for `earlier`, and `reached` so far.

    Only an end that the earlier run left open shows where the plasma ends.
    """
    start = reached[0] if asked[0] is None else asked[0]
    end = reached[1] if asked[1] is None else asked[1]
    if earlier[0] is None:
        start = max(start, reached[0])
    if earlier[1] is None:
        end = min(end, reached[1])
    return max(end - start, 0)
