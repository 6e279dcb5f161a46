import pytest

from connectors.mdsplus.channel import Channel
from tests.connectors.mdsplus.servers import connection, server, tree  # noqa: F401


@pytest.fixture
def round_trips(monkeypatch):
    """Each call sent from now on, with its answer."""
    sent, ask = [], Channel.ask

    def record(channel, call):
        sent.append((call, ask(channel, call)))
        return sent[-1][1]

    monkeypatch.setattr(Channel, "ask", record)
    return sent


@pytest.fixture(params=["GetMany", "old server"])
def any_age(request, monkeypatch):
    """An old server is one on which GetManyExecute cannot be found."""
    ask = Channel.ask

    def without_get_many(channel, call):
        call.parts[0] = call.parts[0].replace(b"GetManyExecute", b"NoSuchFunction")
        return ask(channel, call)

    if request.param == "old server":
        monkeypatch.setattr(Channel, "ask", without_get_many)
