import pytest

from connectors.errors import NeedsPersonError, PermanentError
from connectors.mdsplus import trees
from connectors.mdsplus.connection import Connection
from connectors.signals import TreeModel
from tests.connectors.mdsplus.servers import SHOT, new_name, waveform

pytestmark = pytest.mark.usefixtures("any_age")


def test_creating_a_pulse_again_keeps_its_data(connection, tree):
    connection.write(tree, SHOT, {":NOTE": "kept"})
    assert not trees.create_pulse(connection, tree, SHOT)
    assert trees.create_pulse(connection, tree, SHOT + 1)
    assert connection.read_text(tree, SHOT, "NOTE") == "kept"
    assert connection.read_text(tree, SHOT + 1, "NOTE") is None


def test_a_model_gains_what_it_lacks_and_keeps_what_it_has(connection, tree):
    connection.write(tree, -1, {":NOTE": "default"})
    trees.create_model(
        connection, tree, TreeModel({".A.B:C:D": "text", ".A.B:C": "signal"}, {"DEEP": ".A.B:C:D"})
    )
    trees.create_pulse(connection, tree, 5)
    connection.write(tree, 5, {"\\DEEP": "new", ".A.B:C": waveform([1]), "\\IP": waveform([1])})
    assert connection.read_text(tree, 5, "NOTE") == "default"
    assert connection.read_text(tree, 5, ".A.B:C:D") == "new"


def test_nodes_added_to_a_pulse_are_seen_by_a_client_that_read_it_before(server, connection, tree):
    with Connection(server.address) as other:
        assert other.read_text(tree, SHOT, "EXTRA") is None
        trees.add_nodes(connection, tree, SHOT, TreeModel({":EXTRA": "text"}))
        connection.write(tree, SHOT, {":EXTRA": "here"})
        assert other.read_text(tree, SHOT, "EXTRA") == "here"


def test_a_tree_without_a_model_comes_with_a_remedy(connection):
    with pytest.raises(NeedsPersonError, match=r"no tree nosuch.*nosuch_path.*intershot init"):
        trees.create_pulse(connection, "nosuch", SHOT)


@pytest.mark.parametrize("pulse", [0, -1, -2, 2**31])
def test_numbers_that_mean_another_pulse_are_refused(connection, tree, pulse):
    with pytest.raises(PermanentError, match="pulse"):
        trees.create_pulse(connection, tree, pulse)


@pytest.mark.parametrize(
    "model", [TreeModel({".THIRTEEN_LONG:X": "any"}), TreeModel({":X": "any"}, {"T" * 24: ":X"})]
)
def test_a_name_that_would_be_cut_is_refused_before_anything_is_made(connection, model):
    name = new_name()
    with pytest.raises(PermanentError, match="too long"):
        trees.create_model(connection, name, model)
    assert not connection.exists(name, -1)
