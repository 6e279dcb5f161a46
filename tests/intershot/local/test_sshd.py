from contextlib import closing
from pathlib import Path

import psutil

from connectors.ssh.login import Login
from connectors.ssh.shell import SshShell
from intershot.local.ports import free_port, is_listening
from intershot.local.sshd import LocalSshd


def test_it_serves_loopback_only_with_a_home_of_its_own_and_keeps_its_keys(tmp_path):
    home, port = tmp_path / "100% a home", free_port()
    had_system_folder = Path("/run/sshd").exists()
    with LocalSshd(home, port) as first:
        known = Path(first.login["known_hosts"]).read_text()
        addresses = psutil.Process(first.service.process.pid).net_connections()
        assert {address.laddr.ip for address in addresses} == {"127.0.0.1"}
    assert not is_listening(port)
    (first.folder / "home" / ".bashrc").write_text("exit 1")
    with LocalSshd(home, port) as second, closing(SshShell(Login(**second.login))) as shell:
        assert Path(second.login["known_hosts"]).read_text() == known
        assert shell.run('echo "$HOME"').text == str(second.folder / "home")
    assert Path("/run/sshd").exists() == had_system_folder
