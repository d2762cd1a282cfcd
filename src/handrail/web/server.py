"""Serving, and stopping without cutting a write off."""

import socket

import uvicorn

from handrail.host import Host
from handrail.web.access import Access
from handrail.web.app import create_app


class Server(uvicorn.Server):
    def __init__(self, host: Host, access: Access) -> None:
        config = uvicorn.Config(
            create_app(host, access),
            ws="none",
            log_level="warning",
            access_log=False,  # it would hold the codes of sign-in links
            server_header=False,
            timeout_graceful_shutdown=5,
        )
        super().__init__(config)
        self.host = host

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.host.closing.set()  # ends the event streams, which would otherwise hold the server open
        await super().shutdown(sockets)
