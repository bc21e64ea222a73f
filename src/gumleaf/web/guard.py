"""Stands in front of every route: turns other sites away, bounds requests, and tells browsers what a page may do."""

import re
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gumleaf.base.text import size
from gumleaf.catalogue import sqlite_connections
from gumleaf.service.guard import LOOPBACK_HOST
from gumleaf.web import errors
from gumleaf.web.transfers import HEAD

_MAX_BODY = 1_000_000
_API_UPLOADS = re.compile(
    r"POST /api/v1/ingests|PATCH /api/v1/uploads/\w+|PUT /api/v1/assets/[^/]+/files/.+", re.DOTALL
)
_PAGE_UPLOAD = re.compile(r"PATCH /uploads/\w+")
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; media-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def _is_upload(route: str, headers: Headers) -> bool:
    """The archive's own limits apply to these. Without the header, a page's body is read whole, as a form."""
    return bool(headers.get("x-csrf-token") if _PAGE_UPLOAD.fullmatch(route) else _API_UPLOADS.fullmatch(route))


class Guard:
    headers = HEADERS

    def __init__(self, app: ASGIApp, url: str | None) -> None:
        self._app, self._url = app, urlsplit(url) if url else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if scope["method"] == "HEAD":  # The server keeps its own scope, and so sends no body.
            scope = {**scope, "method": "GET", HEAD: True}
        headers, received, has_answered = Headers(scope=scope), 0, False
        is_upload = _is_upload(f"{scope['method']} {scope['path']}", headers)

        async def receive_bounded() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > _MAX_BODY and not is_upload:
                raise HTTPException(413, f"This request may have {size(_MAX_BODY)}.")
            return message

        async def send_with_headers(message: Message) -> None:
            nonlocal has_answered
            if message["type"] == "http.response.start":
                has_answered = True
                for name, value in self.headers.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        try:
            self._admit(scope, headers)
            if "\0" in scope["path"] or b"%00" in scope["query_string"]:
                raise HTTPException(400, "The address has a zero byte.")
            with sqlite_connections.reused():
                await self._app(scope, receive_bounded, send_with_headers)
        except Exception as error:
            if has_answered:  # The connection is cut, so that no client takes a part for the whole.
                raise
            await errors.respond(Request(scope), error)(scope, receive, send_with_headers)

    def _admit(self, scope: Scope, headers: Headers) -> None:
        """A page can point a name of its own at this machine. Its calls then have a foreign Host."""
        host = headers.get("host", "").lower()
        if self._url and host == self._url.netloc:
            scope["scheme"] = self._url.scheme
        elif LOOPBACK_HOST.fullmatch(host):
            scope["scheme"] = "http"
        else:
            raise HTTPException(421, "The desk does not answer to this name. Behind a proxy, set desk.url.")
        is_fetched_elsewhere = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        is_a_link = scope["method"] == "GET" and headers.get("sec-fetch-dest") == "document"
        if headers.get("origin") not in (None, f"{scope['scheme']}://{host}") or (
            is_fetched_elsewhere and not is_a_link
        ):
            raise HTTPException(403, "Only the desk's own pages may call it. A proxy must pass on the header Host.")
