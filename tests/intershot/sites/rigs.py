"""What the contract suites are made of.

To put a new launcher or transfer method through its suite, add a fixture to conftest.py that gives its part
of a site's table, and that fixture's name to a list here. The site's folder is `tmp_path / FOLDER`.
"""

import shutil
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import uuid4

import psutil

from codes.protocol import Piece
from intershot.local.process import kill_at_once
from intershot.sites.config import SiteConfig
from intershot.sites.job import Delivered, Job, PieceEnded
from intershot.sites.place import BUNDLE
from intershot.sites.site import Site
from intershot.sites.transfer import Transfer
from tests.demo import eventually

DAY_END = datetime.now(UTC) + timedelta(hours=12)
LAUNCHERS = ["direct_launcher", "slurm_launcher", "pilot_launcher", "service_launcher", "sfapi_launcher"]
TRANSFERS = ["ssh_transfer", "copy_transfer", "globus_transfer"]
FOLDER = "it's a $folder"


class CopyTransfer(Transfer):
    """The least that a transfer method can be: whole files, and no shell. It is its own config."""

    def open(self, site):
        self.root = Path(site.folder)
        return self

    def put(self, folder, bundle):
        Path(folder.path).mkdir(parents=True, exist_ok=True)
        part = Path(folder.path, uuid4().hex)
        part.write_bytes(bundle)
        part.rename(part.with_name(BUNDLE))

    def get(self, folder, filename):
        path = Path(folder.path, filename)
        return path.open("rb") if path.exists() else nullcontext()

    def remove(self, folder):
        shutil.rmtree(folder.path, ignore_errors=True)

    def folders(self):
        return [path.name for path in self.root.glob("*")]


class Rig:
    """Makes sites of one table, each as fresh as another process's. `pilot` in the table names one to use."""

    def __init__(self, tmp_path, table):
        self.tmp_path = tmp_path
        self.table = {"folder": str(tmp_path / FOLDER), "slots": 2, **table}
        self.pilot = self.table.pop("pilot", None)
        self._sites = []
        self.site = self.another()
        if self.pilot:
            self.site.request_pilot(self.pilot)
            eventually(lambda: self.site.pilot(self.pilot).state == "running")

    def another(self, **changes):
        table = self.table | changes
        unregistered = {key: table.pop(key) for key in list(table) if isinstance(table[key], Transfer)}
        self._sites.append(Site(SiteConfig.model_validate(table).model_copy(update=unregistered)))
        return self._sites[-1]

    def start(self, job):
        self.site.ship(job)
        return self.site.launch(job, self.pilot)

    def run(self, job):
        self.start(job)
        return outcome(self.site.follow(job))

    def path(self, name):
        """A file through which a test and its pieces signal to each other."""
        return self.tmp_path / name

    def sleeper(self):
        """A job that never ends by itself, once it runs."""
        job = job_of(piece("asleep", f"sleep 300 & echo $! > {self.path('pid')}; wait"))
        self.start(job)
        eventually(lambda: self.path("pid").exists() and self.path("pid").read_text())
        return job, psutil.Process(int(self.path("pid").read_text()))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            for path in Path(self.table["folder"]).glob("[!.]*"):
                if (path / "job.id").exists() and not ran_to_its_end(path):
                    self.site.cancel(path.name)
            if self.pilot:
                self.site.release_pilot(self.pilot)
        finally:
            for site in self._sites:
                site.close()


def ran_to_its_end(folder):
    return (folder / "journal").exists() and "stopped" in (folder / "journal").read_text()


def piece(name, script, outputs=(), files=None):
    """The script is also a file, for a service to run."""
    return Piece(name, {"script": script.encode(), **(files or {})}, script, outputs)


def job_of(*pieces, environment=None):
    return Job(f"job-{uuid4().hex[:8]}", pieces, environment or {})


def outcome(news):
    """The files by (piece, filename) and the endings by piece, checked to come once each and in order."""
    files, endings = {}, {}
    for item in news:
        if isinstance(item, Delivered):
            assert item.piece not in endings
            assert (item.piece, item.filename) not in files
            files[item.piece, item.filename] = item.content
        elif isinstance(item, PieceEnded):
            assert item.piece not in endings
            endings[item.piece] = item
    return files, endings


def until_exists(path):
    return f"until [ -e {path} ]; do sleep 0.05; done"


def kill_job_of(process):
    """Kill every shell above a piece's process at once, as a reboot would."""
    doomed = {process}
    for parent in process.parents():
        if parent.name() not in ("sh", "timeout", "slurm_script"):
            break
        doomed |= {parent, *parent.children(recursive=True)}
    kill_at_once(doomed)


def executable(path, script):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
