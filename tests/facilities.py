"""A small facility for tests. Its analyses use a code that doubles a signal with awk."""

import copy

import tomli_w

from intershot.facility.load import load_facility

TABLES = {
    "name": "TEST",
    "home": "home",
    "mdsplus": {"tree": "RAW", "servers": {"main": {"address": "127.0.0.1:1"}}},
    "events": {"udp_address": "127.0.0.1"},
    "phases": {
        "armed": {"kind": "arm", "event": "ARMED"},
        "pulse": {"kind": "pulse", "event": "PULSE", "ready": "\\TOP.PHASES:PULSE"},
        "magnetics": {"event": "MAGNETICS", "ready": "\\TOP.PHASES:MAGNETICS"},
        "thomson": {"event": "THOMSON", "ready": "\\TOP.PHASES:THOMSON"},
        "abort": {"kind": "abort", "event": "ABORT", "ready": "\\TOP.PHASES:ABORT"},
    },
    "sites": {
        name: {
            "folder": f"/scratch/{name}",
            "ssh": {"host": "127.0.0.1", "port": 1, "user": "me", "key": "key"},
        }
        for name in ("near", "far")
    },
    "analyses": {
        "first": {
            "code": "doubler",
            "tree": "FIRST",
            "sites": ["near", "far"],
            "needs": {"all_of": ["magnetics"]},
        },
        "second": {
            "code": "doubler",
            "tree": "SECOND",
            "sites": ["near", "far"],
            "needs": {"analyses": ["first"]},
            "setup": {"signal": {"expression": "\\TOP:DOUBLED", "analysis": "first"}},
        },
    },
}


def merged(base, changes):
    """`base` with `changes` laid over it, table by table; None removes a key."""
    result = copy.deepcopy(base)
    for key, value in changes.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict) and isinstance(result.get(key), dict):
            result[key] = merged(result[key], value)
        else:
            result[key] = value
    return result


def write_facility(folder, *changes):
    tables = TABLES
    for each in changes:
        tables = merged(tables, each)
    path = folder / "facility.toml"
    path.write_text(tomli_w.dumps(tables))
    return path


def make_facility(folder, *changes):
    return load_facility(write_facility(folder, *changes))
