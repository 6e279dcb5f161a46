import json

from typer.testing import CliRunner

from intershot.cli.app import app
from intershot.ledger.models import Probe


def test_a_site_that_is_down_does_not_keep_the_next_from_being_measured(world):
    world.set_up({"sites": {"near": {"ssh": {"port": 1}}}})
    options = ["--max-rate", "5", "--seconds", "0.5", "--json", "--facility", world.folder / "facility.toml"]
    done = CliRunner().invoke(app, ["probe", *map(str, options)])
    assert (done.exit_code, done.stderr.startswith("intershot: near: ")) == (1, True)
    assert [each["site"] for each in json.loads(done.stdout)] == ["far"]
    assert [probe.site for probe in Probe.objects.all()] == ["far"]
