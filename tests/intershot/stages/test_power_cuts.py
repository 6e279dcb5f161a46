"""The disk of a real mdsip and of the spool loses what the kernel has not written. The ledger does not."""

import itertools
import os
import shutil
import subprocess

import pytest

from connectors.errors import TransientError
from connectors.mdsplus.channel import Channel
from connectors.mdsplus.results import is_complete
from tests.ledgers import run_of
from tests.needs import lacking, program


class Disk:
    """ext4 in a file, which at any moment holds what a power cut would leave."""

    def __init__(self, home):
        self.image, self.folder = home / "image", home / "disk"
        self.folder.mkdir()
        subprocess.run([program("mkfs.ext4"), "-q", self.image, "32M"], check=True, capture_output=True)
        self.mount()

    def mount(self):
        subprocess.run(["mount", "-n", "-o", "loop", self.image, self.folder], check=True)

    def unmount(self):
        subprocess.run(["umount", "-n", "--lazy", self.folder], check=True)

    def write_out(self, pattern):
        for path in self.folder.glob(f"mdsplus/trees/{pattern}"):
            with path.open("rb") as file:
                os.fsync(file.fileno())

    def cut(self):
        left = shutil.copy(self.image, self.image.with_suffix(".left"))
        self.unmount()
        left.replace(self.image)
        self.mount()


@pytest.fixture
def disk(tmp_path_factory):
    if not shutil.which("mdsip"):
        lacking("mdsip")
    if os.geteuid():
        lacking("root")
    made = Disk(tmp_path_factory.mktemp("power"))
    yield made
    made.unmount()


@pytest.fixture
def tmp_path(disk):
    return disk.folder


@pytest.mark.parametrize("written", ["nothing", "characteristics", "datafile"])
def test_a_cut_at_any_call_loses_no_result_and_marks_no_part_complete(world, disk, monkeypatch, written):
    """The kernel may have `written` some files of its own accord."""
    world.set_up({"analyses": {"first": {"give_up_s": 3}}})
    ask = Channel.ask
    for shot in itertools.count(1):
        calls = itertools.count(1)

        def ask_until_the_cut(channel, call, shot=shot, calls=calls):
            if next(calls) != shot:
                return ask(channel, call)
            disk.write_out(f"*.{written}")
            disk.cut()
            channel.close()
            if is_complete(world.mdsplus, "FIRST", shot):
                assert world.read("FIRST", shot) == [2, 4, 6]
            raise TransientError("the power is cut")

        world.fire(shot, 1, 2, 3)
        subprocess.run(["sync", "--file-system", disk.folder], check=True)
        attempt = world.perform(world.attempt(shot), "stage_in", "follow")
        disk.cut()
        with monkeypatch.context() as patch:
            patch.setattr(Channel, "ask", ask_until_the_cut)
            world.perform(attempt, "write_back")
        disk.cut()

        run = run_of(shot)
        assert (run.state, run.reason) == ("succeeded", "")
        assert is_complete(world.mdsplus, "FIRST", run.pulse)
        assert world.read("FIRST", run.pulse) == [2, 4, 6]
        assert world.read("INTERSHOT", shot, ":FIRST") == run.pulse
        assert world.mdsplus.read_text("INTERSHOT", shot, "FIRST:TREE") == "FIRST"
        if next(calls) <= shot:
            break
    assert shot > 10
