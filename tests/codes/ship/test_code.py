import os

import pytest

from connectors.errors import IntershotError
from tests.facilities import make_facility

ENDINGS = ("tree", "characteristics", "datafile")


def mirror(tmp_path, **setup):
    table = {"trees": ["RAW"], "tree_path": f"{tmp_path}/trees/~t", "folder": str(tmp_path / "it's there")}
    analysis = {"code": "ship", "tree": "MIRROR", "sites": ["far"], "needs": {"all_of": ["magnetics"]}}
    return {"analyses": {"mirror": analysis | {"setup": table | setup}, "first": None, "second": None}}


def store(tmp_path, shot):
    (tmp_path / "trees" / "raw").mkdir(parents=True)
    files = {
        f"raw_{shot:03}.{ending}": os.urandom(10**power)
        for power, ending in zip((2, 4, 7), ENDINGS, strict=True)
    }
    for name, content in files.items():
        (tmp_path / "trees" / "raw" / name).write_bytes(content)
    return files


def test_each_shots_files_reach_the_site_and_stay_there(world, tmp_path):
    world.set_up(mirror(tmp_path, then=["sh", "-c", 'ls > "../seen $0"']))
    files = store(tmp_path, 7)
    world.fire(7, 1.0)
    run = world.complete(7, "mirror")
    assert (run.state, run.quality) == ("succeeded", {"files": 3, "megabytes": 10.0101})
    assert {path.name: path.read_bytes() for path in (tmp_path / "it's there").iterdir()} == files
    assert (tmp_path / "seen 7").read_text().split() == sorted(files)
    assert world.read("MIRROR", 7, ":BYTES") == 10_010_100


def test_a_shot_without_its_files_fails_with_the_place_that_was_searched(world, tmp_path):
    world.set_up(mirror(tmp_path))
    world.fire(7, 1.0)
    run = world.complete(7, "mirror")
    assert (run.state, run.reason) == ("failed", f"There is no raw_007.tree in {tmp_path}/trees/raw.")


def test_a_failing_command_on_the_site_fails_the_run(world, tmp_path):
    world.set_up(mirror(tmp_path, then=["sh", "-c", "echo no catalogue; exit 3"]))
    store(tmp_path, 7)
    world.fire(7, 1.0)
    assert "status 3: no catalogue" in world.complete(7, "mirror").reason


def test_a_site_without_ssh_is_refused_when_the_file_is_read(tmp_path):
    with pytest.raises(IntershotError, match=r"\[sites.far.ssh\] is missing"):
        make_facility(tmp_path, mirror(tmp_path), {"sites": {"far": {"ssh": None}}})
