from tests.connectors.mdsplus.servers import connection, server, tree  # noqa: F401
