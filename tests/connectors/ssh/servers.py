"""An sshd with a start-up file that tests can write, and a relay that can fail as networks do."""

import select
import socket
import threading
from contextlib import suppress

from intershot.local.ports import free_port
from intershot.local.sshd import LocalSshd


def sshd_with_rc(home):
    """Each session reads `home/rc` first, which may set $login_shell."""
    (home / "rc").write_text("")
    command = f'. {home}/rc; exec ${{login_shell:-sh}} -c "$SSH_ORIGINAL_COMMAND"'
    return LocalSshd(home, free_port(), settings=f"ForceCommand {command}")


class Relay:
    """Passes connections on to an sshd. `login` goes through it."""

    def __init__(self, sshd, tmp_path):
        self._target = sshd.login["port"]
        self._listener = socket.create_server(("127.0.0.1", 0))
        port = self._listener.getsockname()[1]
        known_hosts = tmp_path / "relay_known_hosts"
        known_hosts.write_text(f"[127.0.0.1]:{port} {(sshd.folder / 'host_key.pub').read_text()}")
        self.login = sshd.login | {"port": port, "known_hosts": known_hosts}
        self.swallowing = False
        self._peers = {}
        self._swallowed = set()
        self._cut = set()
        self._closing = False
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def swallow(self):
        """Make a black hole of the present connections. Set `swallowing` for later ones too."""
        self._swallowed = set(self._peers)

    def cut(self):
        self._cut = set(self._peers)

    def _serve(self):
        while not self._closing:
            for end in self._cut & self._peers.keys():
                self._drop(end)
            for end in select.select([self._listener, *self._peers], [], [], 0.02)[0]:
                if end is self._listener:
                    near, far = end.accept()[0], socket.create_connection(("127.0.0.1", self._target))
                    self._peers |= {near: far, far: near}
                elif end in self._peers and not self._pass_on(end):
                    self._drop(end)

    def _pass_on(self, end):
        with suppress(OSError):
            data = end.recv(1 << 16)
            if not (self.swallowing or end in self._swallowed or end in self._cut):
                self._peers[end].sendall(data)
            return bool(data)
        return False

    def _drop(self, end):
        if other := self._peers.pop(end, None):
            del self._peers[other]
            end.close()
            other.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closing = True
        self._thread.join()
        for end in [self._listener, *self._peers]:
            end.close()
