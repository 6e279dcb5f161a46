"""DIII-D's measured magnetics, from MDSplus through the event, Airflow, SSH and the engine."""

import json
import subprocess

import mdsthin
import numpy as np
from freeqdsk import geqdsk

from intershot.local.ports import free_port
from intershot.simulator.mdsplus.server import LocalMdsplus
from tests.demo import INTERSHOT


def test_a_real_shot_comes_out_as_efit_had_it(data, tmp_path):
    folder, tables = data / "efit" / "diiid_186610_magnetics", data / "efit" / "machines" / "DIII-D"
    options = ["--replay", folder, "--tables", tables, "--shots", "1", "--cycle", "5", "--exit", "--json"]
    printed = subprocess.check_output([*INTERSHOT, "demo", "--home", tmp_path, "--port", "0", *options])
    ready, run = map(json.loads, printed.splitlines())
    assert {"dashboard", "api_token", "mdsplus", "facility"} < ready.keys()
    assert (run["shot"], run["analysis"], run["state"], run["pulse"]) == (
        186610,
        "efit01",
        "succeeded",
        186610,
    )

    with (
        LocalMdsplus(tmp_path / "mdsplus", free_port(), free_port()) as server,
        mdsthin.Connection(server.address) as tree,
    ):
        tree.openTree("EFIT01", 186610)
        ours = {
            name: tree.get(f"\\EFIT01::TOP.RESULTS.GEQDSK:{name}").data()
            for name in ("GTIME", "RMAXIS", "ZMAXIS")
        }
    assert ours["GTIME"].tolist() == [2400, 2500, 2600, 2700]
    for time_ms, r_m, z_m in zip(*ours.values(), strict=True):
        with (folder / f"g186610.{time_ms:05.0f}").open() as file:
            efit = geqdsk.read(file)
        assert np.hypot(r_m - efit.rmagx, z_m - efit.zmagx) < 0.002
