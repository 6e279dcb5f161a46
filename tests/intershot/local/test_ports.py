import socket

from intershot.local import ports


def test_a_port_that_is_bound_or_promised_is_passed_over(monkeypatch):
    promised = ports.free_port()
    with socket.create_server(("127.0.0.1", 0)) as bound:
        draws = iter([promised, bound.getsockname()[1]])
        draw = ports.secrets.choice
        monkeypatch.setattr(ports.secrets, "choice", lambda among: next(draws, None) or draw(among))
        assert ports.free_port() not in (promised, bound.getsockname()[1])
