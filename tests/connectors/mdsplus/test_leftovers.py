"""Which of a real server's files may be made again. The stand-in has none."""

import pytest

from connectors.mdsplus import results, trees
from connectors.mdsplus.distributed import DistributedConnection
from connectors.mdsplus.tree_files import EXTENSIONS
from connectors.signals import TreeModel
from tests.connectors.mdsplus.servers import SHOT, full_package, waveform

pytestmark = [pytest.mark.usefixtures("any_age"), pytest.mark.parametrize("server", ["mdsip"], indirect=True)]
DEFAULT = "what the facility put in its model"


@pytest.fixture
def files(server, connection, tree):
    """Those of a new pulse 5, whose model holds data."""
    connection.write(tree, -1, {":NOTE": DEFAULT})
    trees.create_pulse(connection, tree, 5)
    return [server.trees / f"{tree}_005.{extension}" for extension in EXTENSIONS]


@pytest.mark.parametrize("torn", range(3), ids=EXTENSIONS)
def test_a_copy_that_stopped_inside_a_file_is_made_again(connection, tree, files, torn):
    files[torn].write_bytes(files[torn].read_bytes()[:-7])
    for file in files[torn + 1 :]:
        file.write_bytes(b"")
    assert trees.create_pulse(connection, tree, 5)
    assert connection.read_text(tree, 5, "NOTE") == DEFAULT


def test_files_on_another_host_are_seen_too(server, tree, files, monkeypatch):
    full_package(monkeypatch)
    for file in files[1:]:
        file.write_bytes(b"")
    with DistributedConnection(server.address, str(server.trees)) as far:
        assert trees.create_pulse(far, tree, 5)
        files[0].rename(f"{files[0]}#")
        assert not trees.create_pulse(far, tree, 5)
        assert far.read_text(tree, 5, "NOTE") == DEFAULT


@pytest.mark.parametrize(
    "value", [{".MAG:IP": waveform([1, 2])}, {":NOTE": "short"}], ids=["data", "few bytes"]
)
@pytest.mark.parametrize("damage", ["emptied", "removed"])
def test_a_damaged_pulse_that_was_written_to_is_left_as_it_is(connection, tree, files, damage, value):
    connection.write(tree, 5, value)
    files[0].write_bytes(b"") if damage == "emptied" else files[0].unlink()
    before = [file.read_bytes() for file in files[1:]]
    with pytest.raises(trees.DamagedError, match="cannot open them"):
        trees.create_pulse(connection, tree, 5)
    assert [file.read_bytes() for file in files[1:]] == before


@pytest.mark.parametrize("lost", [1, 2], ids=EXTENSIONS[1:])
def test_an_owner_that_a_power_cut_took_is_no_error(connection, tree, files, lost):
    assert results.claim(connection, tree, 5, "a run with a long name", [])
    files[lost].write_bytes(b"")
    assert "cannot be read" in results.read_owner(connection, tree, 5)


def test_a_pulse_whose_other_files_were_taken_away_is_not_made_again(connection, tree, files):
    for file in files[1:]:
        file.unlink()
    assert not trees.create_pulse(connection, tree, 5)
    assert not files[2].exists()


def test_a_pulse_of_an_older_model_is_not_taken_for_a_part_of_the_new_one(connection, tree, files):
    connection.write(tree, SHOT, {":NOTE": "kept"})
    trees.create_model(connection, tree, TreeModel({f":N{n}": "text" for n in range(40)}))
    assert not trees.create_pulse(connection, tree, SHOT)
    assert not trees.create_pulse(connection, tree, 5)
    assert connection.read_text(tree, SHOT, "NOTE") == "kept"
