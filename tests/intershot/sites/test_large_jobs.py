import os

from connectors.ssh.bulk.streams import Streams
from intershot.sites.job import Running
from tests.intershot.sites.rigs import job_of, outcome, piece, until_exists


def counting(monkeypatch, method):
    calls, original = [], getattr(Streams, method)
    monkeypatch.setattr(Streams, method, lambda *given, **more: calls.append(original(*given, **more)))
    return calls


def test_a_large_bundle_and_large_outputs_go_over_many_streams(rig_of, monkeypatch):
    sent, fetched = counting(monkeypatch, "send"), counting(monkeypatch, "fetch")
    rig, content = rig_of("direct_launcher", transfer={"kind": "ssh", "large_mb": 2}), os.urandom(9_000_000)
    script = "echo 1 > first; cp in 'big one'; cp in big2; echo 2 > last; echo logged"
    files, endings = rig.run(
        job_of(piece("p", script, [["first", "big one"], ["big2", "last"]], {"in": content}))
    )
    assert files == {
        ("p", "first"): b"1\n",
        ("p", "big one"): content,
        ("p", "big2"): content,
        ("p", "last"): b"2\n",
    }
    assert endings["p"].log == "logged\n"
    assert [len(sent), len(fetched)] == [1, 2]


def test_a_large_bundle_is_not_sent_again_once_the_job_is_launched(rig_of, monkeypatch):
    rig = rig_of("direct_launcher", transfer={"kind": "ssh", "large_mb": 1})
    job = job_of(piece("p", until_exists(rig.path("go")), files={"in": bytes(2_000_000)}))
    rig.start(job)
    news = rig.site.follow(job)
    assert any(isinstance(item, Running) for item in news)
    sent = counting(monkeypatch, "send")
    rig.another().ship(job)
    rig.path("go").touch()
    assert outcome(news)[1]["p"].exit_status == 0
    assert not sent
