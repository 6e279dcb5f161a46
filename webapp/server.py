"""Runs the web server, and beside it the thread that sends alerts."""

import warnings
from socket import socket
from threading import Thread

import uvicorn
from django.core.asgi import get_asgi_application

from intershot.facility.model import Facility
from intershot.logs import log_as_json
from webapp.control_room.broadcast import broadcast_for


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, facility: Facility) -> None:
        super().__init__(config)
        self._facility = facility

    async def shutdown(self, sockets: list[socket] | None = None) -> None:
        broadcast_for(self._facility).close()  # Else it would wait for streams that never end.
        await super().shutdown(sockets)


def serve(facility: Facility) -> None:
    log_as_json()
    # WhiteNoise hands Django open files, which it reads whole and warns of. The largest has 5 MB.
    warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")
    web = facility.web
    if web.alerts:
        from webapp.alerts.notifier import keep_notifying

        Thread(target=keep_notifying, args=[facility], name="alerts", daemon=True).start()
    config = uvicorn.Config(
        get_asgi_application(),
        host=web.host,
        port=web.port,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,  # It would hold the tokens of links.
        server_header=False,
        forwarded_allow_ips=list(web.proxies),
        timeout_graceful_shutdown=3,
    )
    _Server(config, facility).run()
