"""What every transfer method does."""

import random
from dataclasses import replace

import pytest

from connectors.errors import PermanentError
from intershot.sites.job import Queued, Running
from tests.intershot.sites.rigs import TRANSFERS, job_of, outcome, piece, until_exists


@pytest.fixture(params=TRANSFERS)
def rig(request, rig_of):
    return rig_of("direct_launcher", request.param)


def test_files_come_back_exactly_whatever_their_names_and_sizes(rig):
    names = ["-rf", "a b", "it's", '"$(touch x)"', "*", "ψ", "deep/" + "long" * 50]
    sizes = [0, 1, 511, 512, 513, 10240, 3_000_000]
    sent = {name: random.Random(size).randbytes(size) for name, size in zip(names, sizes, strict=True)}
    files, _ = rig.run(job_of(piece("a 'piece'", "true", [[*names, "absent"]], sent)))
    assert files == {("a 'piece'", name): content for name, content in sent.items()}


def test_only_named_files_come_back_and_links_come_as_their_contents(rig):
    script = "echo x | tee other >real; ln real hard; ln -s real soft; ln -s no loose; mkdir dir; mkfifo pipe"
    files, _ = rig.run(job_of(piece("p", script, [["real", "hard", "soft", "loose", "dir", "pipe"]])))
    assert files == {("p", name): b"x\n" for name in ("real", "hard", "soft")}


def test_following_resumes_without_the_files_that_we_have(rig):
    job = job_of(piece("p", "echo 1 > a; echo 2 > b; echo 3 > c", [["a", "b"], ["c"]]))
    rig.run(job)
    files, endings = outcome(rig.another().follow(job, have={("p", "a"), ("p", "c")}))
    assert files == {("p", "b"): b"2\n"}
    assert list(endings) == ["p"]


def test_shipping_again_replaces_a_waiting_job_and_leaves_a_launched_one_alone(rig):
    job = job_of(piece("p", f"{until_exists(rig.path('go'))}; cp in out", [["out"]], {"in": b"second"}))

    def with_input(content):
        return replace(job, pieces=[replace(job.pieces[0], files={"in": content})])

    rig.site.ship(with_input(b"first"))
    rig.start(job)
    news = rig.site.follow(job)
    assert any(isinstance(item, Running) for item in news)
    rig.another().ship(with_input(b"third"))
    assert isinstance(next(news), Queued | Running)
    rig.path("go").touch()
    assert outcome(news)[0] == {("p", "out"): b"second"}


def test_output_over_the_limit_is_refused_by_name(rig):
    job = job_of(piece("p", "head -c 1000001 /dev/zero > big", [["big"]]))
    site = rig.another(max_output_mb=1)
    site.ship(job)
    site.launch(job)
    with pytest.raises(PermanentError, match=r"big.*max_output_mb"):
        outcome(site.follow(job))


def test_run_folders_are_listed_and_removed(rig):
    assert rig.site.jobs() == []
    first, second = job_of(piece("p", "true")), job_of(piece("p", "true"))
    rig.site.ship(first)
    rig.site.ship(second)
    rig.site.cancel("another")
    assert rig.site.jobs() == sorted([first.name, second.name])
    rig.site.remove(first.name)
    rig.site.remove(first.name)
    assert rig.another().jobs() == [second.name]


@pytest.mark.parametrize("name", ["", ".", "..", "a/b", "a b", "-x", ".cancelled"])
def test_no_name_reaches_outside_a_run_folder(rig, name):
    with pytest.raises(PermanentError, match="cannot name a job"):
        rig.site.remove(name)
