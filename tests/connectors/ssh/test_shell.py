import shlex
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectors.errors import NeedsPersonError, PermanentError, TransientError
from connectors.shell import Completed
from connectors.ssh import warming
from connectors.ssh.login import Login
from connectors.ssh.shell import SshShell
from tests.connectors.ssh.servers import Relay, sshd_with_rc
from tests.needs import program


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    with sshd_with_rc(tmp_path_factory.mktemp("sshd")) as sshd:
        yield sshd


@pytest.fixture
def rc(sshd):
    yield sshd.folder.parent / "rc"
    (sshd.folder.parent / "rc").write_text("")


@pytest.fixture
def shell(sshd):
    with closing(SshShell(Login(**sshd.login))) as shell:
        yield shell


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")), st.binary())
def test_any_script_and_input_arrive_unchanged(shell, text, data):
    assert shell.run(f"printf %s {shlex.quote(text)}; cat", data).stdout == text.encode() + data


@pytest.mark.parametrize("login_shell", ["sh", "bash", "csh"])
def test_banners_are_no_part_of_the_answer(shell, rc, login_shell):
    rc.write_text(
        f"login_shell={program(login_shell)}; echo Welcome; printf 'no newline'; echo 'error: quota' >&2"
    )
    assert shell.run("cat; echo 'why!' >&2; exit 4", b"\0\n\xff") == Completed(4, b"\0\n\xff", "why!")


@pytest.mark.parametrize("back", [False, True])
def test_warming_up_disturbs_no_script(shell, monkeypatch, back):
    monkeypatch.setattr(warming, "_NEAR_S", 0)
    shell.warm_up(1, back=back)  # There is no connection yet.
    shell.connect()
    shell.warm_up(1, back=back)
    assert shell.run("cat", b"x" * 100_000).stdout == b"x" * 100_000


def test_an_account_that_runs_nothing_is_named_with_its_words(shell, rc):
    rc.write_text("echo Your account has expired; exit 1")
    with pytest.raises(NeedsPersonError, match="Your account has expired"):
        shell.run("true")


def test_more_stderr_than_the_window_holds_is_no_deadlock(shell):
    done = shell.run("head -c 70000000 /dev/zero >&2; echo last >&2; wc -c", bytes(5_000_000))
    assert done.text == "5000000"
    assert done.stderr.endswith("last")
    assert len(done.stderr) <= 2000


def test_a_script_that_fails_before_reading_its_input_tells_why(shell):
    assert shell.run("echo full >&2; exit 1", bytes(20_000_000)) == Completed(1, b"", "full")


def test_an_endless_answer_is_refused(shell):
    with pytest.raises(PermanentError, match="over 16 MiB"):
        shell.run("cat /dev/zero")


def test_threads_share_a_shell(shell):
    shell.connect()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: int(shell.run(f"echo {n}").text), range(30))) == list(range(30))


def test_channels_opened_ahead_start_no_login_shell_later(shell, rc, tmp_path):
    shell.connect()
    shell.run("true")
    rc.write_text("exit 1")
    assert shell.run("echo warm").text == "warm"


@pytest.mark.parametrize("fault", [Relay.cut, Relay.swallow])
def test_a_connection_that_died_while_idle_is_replaced(sshd, tmp_path, fault):
    with Relay(sshd, tmp_path) as relay, closing(SshShell(Login(**relay.login, timeout_s=3))) as shell:
        shell.connect()
        fault(relay)
        assert shell.run("echo again").text == "again"


def test_a_black_hole_is_a_transient_error(sshd, tmp_path):
    with Relay(sshd, tmp_path) as relay, closing(SshShell(Login(**relay.login, timeout_s=1))) as shell:
        relay.swallowing = True
        with pytest.raises(TransientError, match="Logging in"):
            shell.run("true")
