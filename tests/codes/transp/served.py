"""Runs a code on the simulated tokamak's shot, from MDSplus and back to it, without the stages."""

import json
from contextlib import contextmanager

import mdsthin

from codes.protocol import RunContext
from connectors.mdsplus import results, trees
from connectors.mdsplus.connection import Connection, Query
from intershot.simulator.tokamak.machine import Tokamak
from tests.codes.transp.shots import execute

SHOT = Tokamak.first_shot


def store_shot(address):
    with Connection(address) as connection:
        trees.create_model(connection, Tokamak.tree, Tokamak().tree_model())
        trees.create_pulse(connection, Tokamak.tree, SHOT)
        for nodes in Tokamak().data(SHOT).values():
            connection.write(Tokamak.tree, SHOT, nodes)


def analyse(address, code, settings, engine, tree, folder):
    """Write the result to the shot's pulse of `tree`. An analysis's result is in the tree of its name."""
    settings, signals = code.settings_model()(**settings), {}
    with Connection(address) as connection:
        for name, source in code.sources(settings).items():
            query = Query(source.expression, source.axes)
            signals |= connection.read(source.analysis or Tokamak.tree, SHOT, {name: query})
        context = RunContext(Tokamak.name, SHOT, engine, 2, lambda n: range(1, n + 1), tree, SHOT, address)
        plan = code.prepare(context, settings, signals)
        trees.create_model(connection, tree, results.with_own_nodes(code.tree_model()))
        assert results.claim(connection, tree, SHOT, "test", plan.input_nodes)
        connection.write(tree, SHOT, plan.input_nodes)
        outputs = {p.name: execute(code, p, folder / p.name, engine.environment) for p in plan.pieces}
        result = code.assemble(json.loads(json.dumps(plan.notes)), outputs)
        results.publish(connection, tree, SHOT, "test", result.nodes, {})
    return result


@contextmanager
def plainly(address, tree):
    """Evaluates expressions in the shot's pulse with plain mdsthin, as a physicist would."""
    connection = mdsthin.Connection(address)
    try:
        connection.openTree(tree, SHOT)
        yield lambda expression: connection.get(expression).data()
    finally:
        connection.disconnect()
