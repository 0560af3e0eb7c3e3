"""Who may ask, and how much they may send. Any site that the user has open can send requests to this computer."""

import ipaddress
import secrets
import socket
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from fastapi import HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from whyscan.web.replies import refusal

MOST_UPLOAD, MOST_JSON = 200 * 10**6, 10**6  # bytes
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; "
    "img-src 'self' data:; connect-src 'self'; frame-src 'self'; frame-ancestors 'self'; form-action 'none'; "
    "base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",  # or the browser would keep the pictures
}


@dataclass(frozen=True)
class Access:
    host: str
    """That the server listens on."""
    port: int
    token: str | None

    def knows(self, host: str) -> bool:
        """Another name is another site's, which has been made to lead here."""
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            if is_loopback(name) or is_loopback(self.host):
                return is_loopback(name) and "@" not in host
            return name in (self.host.lower(), socket.gethostname().lower()) or bool(ipaddress.ip_address(name))
        return False

    def accepts(self, token: str | None) -> bool:
        return not self.token or secrets.compare_digest(quote(token or "", errors="replace"), quote(self.token))

    @property
    def cookie(self) -> str:
        """A browser shares cookies between the ports of one computer."""
        return f"whyscan-{self.port}"


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    return False


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app, self.access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request, received = Request(scope), 0
        most = MOST_UPLOAD if request.headers.get("content-type", "").startswith("multipart/") else MOST_JSON

        async def counted() -> Message:
            nonlocal received
            received += len((message := await receive()).get("body", b""))
            if received > most:
                raise HTTPException(413, too_large(most))
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        return await (self._stopped(request, most) or self.app)(scope, counted, with_headers)

    def _stopped(self, request: Request, most: int) -> Response | None:
        headers, access = request.headers, self.access
        host, opening = headers.get("host", ""), (request.method, request.scope["path"]) == ("GET", "/")
        if not access.knows(host):
            return refusal(403, "The Host header names another computer. Use the address that `whyscan serve` printed.")
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not opening
        if foreign or headers.get("origin", f"http://{host}") not in (f"http://{host}", f"https://{host}"):
            return refusal(403, "The request has another site as its Origin. Use whyscan's own page.")
        if access.token and opening and access.accepts(request.query_params.get("token")):
            response = RedirectResponse("/", 303)  # so that the token stays in no address bar
            response.set_cookie(access.cookie, access.token, httponly=True)
            return response
        if not access.accepts(headers.get("authorization", "").partition(" ")[2] or request.cookies.get(access.cookie)):
            refused = refusal(401, "This needs the token. Open the whole address that `whyscan serve` printed.")
            refused.headers["WWW-Authenticate"] = "Bearer"
            return refused
        return refusal(413, too_large(most)) if int(headers.get("content-length", 0)) > most else None


def too_large(most: int) -> str:
    return f"That is above the limit of {most // 10**6} MB. Put a larger image in a folder, and use Triage."
