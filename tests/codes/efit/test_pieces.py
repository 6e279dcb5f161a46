import os
import subprocess

import pytest

from codes.efit.pieces import make_piece, split
from codes.protocol import Engine


@pytest.mark.parametrize(
    ("slices", "slots", "count"), [(1, 8, 1), (9, 8, 2), (200, 8, 8), (2500, 1, 3), (2001, 2, 4)]
)
def test_slices_are_shared_among_the_slots_in_lists_that_efit_can_take(slices, slots, count):
    blocks = list(split(range(slices), slots).values())
    assert len(blocks) == count
    assert [time for block in blocks for time in block] == list(range(slices))
    assert max(map(len, blocks)) <= 1001


@pytest.mark.parametrize("link", ["/my tables", "/my tables/"])
def test_the_script_gives_the_engine_its_grid_its_answers_and_a_link_that_ends_in_a_slash(tmp_path, link):
    engine = Engine(name="echo", command=("sh", "-c", 'echo "$0|$1|$link_efit"; cat', "it's $HOME"))
    piece = make_piece("one", {2400_000: b"", 2400_250: b""}, 42, engine, 129)
    for name, content in piece.files.items():
        (tmp_path / name).write_bytes(content)
    printed = subprocess.check_output(
        ["sh", "-c", piece.script], cwd=tmp_path, env=os.environ | {"link_efit": link}, text=True
    )
    assert printed.splitlines() == [
        "it's $HOME|129|/my tables/",
        "2",
        "2",
        "k000042.02400",
        "k000042.02400_250",
    ]
    assert piece.outputs[1] == ["a000042.02400_250", "g000042.02400_250", "m000042.02400_250"]
