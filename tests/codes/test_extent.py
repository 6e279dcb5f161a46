import pytest

from codes.efit.code import Efit
from codes.efit.settings import EfitSettings
from codes.transp.code import Transp
from codes.transp.settings import TranspSettings


@pytest.mark.parametrize(
    ("settings", "earlier", "ratio"),
    [
        ({"step_ms": 10}, {}, 2),
        ({"grid": 129}, {}, 3.94),
        ({"stop_ms": 2100}, {}, 0.5),
        ({"stop_ms": 90_000}, {}, 1),
        ({"stop_ms": 8100}, {"stop_ms": 4100}, 2),
        ({"times_ms": [1, 2]}, {}, 0.01),
    ],
)
def test_efits_work_is_its_slices_with_plasma_times_its_grid(settings, earlier, ratio):
    quality = {"first_ms": 100, "last_ms": 4100}
    found = Efit(None).work_ratio(EfitSettings(**settings), EfitSettings(**earlier), quality)
    assert found == pytest.approx(ratio, rel=0.01)


@pytest.mark.parametrize(
    ("settings", "ratio"), [({"windows": 4}, 0.25), ({"zones": 80}, 2), ({"start_s": 3}, 0.5)]
)
def test_transps_work_is_one_windows_steps_times_its_zones(settings, ratio):
    found = Transp(None).work_ratio(TranspSettings(**settings), TranspSettings(), {"first_s": 1, "last_s": 5})
    assert found == pytest.approx(ratio, rel=0.02)
