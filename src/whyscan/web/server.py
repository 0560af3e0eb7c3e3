"""Listening."""

import os
import re
import secrets
import socket
from contextlib import suppress

import uvicorn

from whyscan.api.desk.desk import Desk
from whyscan.errors import WhyscanError
from whyscan.web.app import make_app
from whyscan.web.guard import Access, is_loopback

USUAL_PORT, PORTS_TRIED = 8000, 20


class Server:
    """It takes its port at once, so that a port in use is refused before any model is loaded."""

    def __init__(self, host: str, port: int | None) -> None:
        token = os.environ.get("WHYSCAN_TOKEN") or (None if is_loopback(host) else secrets.token_urlsafe(24))
        if token and not re.fullmatch(r"[\w.~-]{16,}", token, re.ASCII):
            raise WhyscanError("WHYSCAN_TOKEN is too short, or has other signs. Use 16 or more letters and digits.")
        self._socket = _listening(host, port)
        self.access = Access(host, self._socket.getsockname()[1], token)

    @property
    def address(self) -> str:
        host, port, token = self.access.host, self.access.port, self.access.token
        name = socket.gethostname() if host in ("0.0.0.0", "::", "") else f"[{host}]" if ":" in host else host
        return f"http://{name}:{port}/" + (f"?token={token}" if token else "")

    def run(self, desk: Desk) -> None:
        """Until Ctrl-C. No request is logged, since an address can hold a patient's name."""
        config = uvicorn.Config(
            make_app(desk, self.access), log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=3
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([self._socket])


def _listening(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for tried in range(USUAL_PORT, USUAL_PORT + PORTS_TRIED) if port is None else [port]:
        try:
            opened = socket.create_server((host, tried), family=family)
            opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms for its body
            return opened
        except OSError as error:
            cause = error.strerror
    raise WhyscanError(f"whyscan cannot listen on {host}, port {tried}: {cause}. Choose another --port or --host.")
