import math

import numpy as np
import pytest

from codes.units import convert
from connectors.errors import PermanentError


@pytest.mark.parametrize(
    ("given", "wanted", "factor"),
    [
        ("ms", "s", 1e-3),
        ("msec", "SECONDS", 1e-3),
        ("MA", "kA", 1e3),
        ("mA", "Amps", 1e-3),
        ("kA-turns", "A", 1e3),
        ("G", "mT", 0.1),
        ("Wb", "Wb/rad", 1 / math.tau),
        ("V.s", "Wb", 1),
        ("V-s/rad", "Wb/rad", 1),
        ("Wb/rad", "mWb", 1e3 * math.tau),
        ("m^-3", "/cm3", 1e-6),
        ("N/CM**3", "m-3", 1e6),
        ("10^19 m^-3", "1/m^3", 1e19),
        ("1e13/cm^3", "m**-3", 1e19),
        ("KEV", "eV", 1e3),
        ("MW", "kW", 1e3),
        ("krad/s", "rad s^-1", 1e3),
        ("kHz", "rad/s", 1e3 * math.tau),
        ("T m", "T*cm", 100),
        (" kiloamps ", "A", 1e3),
        ("%", "1", 0.01),
    ],
)
def test_units_convert_as_trees_spell_them(given, wanted, factor):
    assert convert([1, 2], given, wanted) == pytest.approx([factor, 2 * factor])


def test_single_precision_is_widened_before_it_can_overflow():
    assert convert(np.float32(1e37), "MA", "A") == pytest.approx(1e43)


@pytest.mark.parametrize(
    ("given", "wanted", "cause"),
    [
        (" ", "A", "No units"),
        ("counts", "A", "'counts' are not known"),
        ("ma", "A", "'ma' are not known"),
        ("V", "T", "'V' cannot be converted to T"),
        ("1/s", "rad/s", "cannot be converted"),
    ],
)
def test_absent_unknown_ambiguous_or_incompatible_units_are_named(given, wanted, cause):
    with pytest.raises(PermanentError, match=cause):
        convert(1.0, given, wanted)
