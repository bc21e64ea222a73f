"""Stands in front of each Prefect server that gumleaf starts, and turns strangers away.

A caller shows one of two secrets. People use the password, which lasts. gumleaf's own processes use the key, which is
made anew for each start of a server, so it is worthless to a program that takes the port afterwards. Prefect checks
the key once more, and that also makes its UI show a login page.
"""

import base64
import hmac
import json
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port will do, because an SSH tunnel may end at another one.
LOOPBACK_HOST = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)
# All other paths are the UI's static files and settings, which the login page needs.
_NOT_THE_UI = re.compile(r"/+(api|docs|redoc|openapi\.json)(/|$)")


class Guard:
    def __init__(self, app: ASGIApp, key: str, password: str | None) -> None:
        """Without a password nobody can log in, so there is no login page either."""
        self._app, self._key, self._has_login = app, key, bool(password)
        self._secrets = [secret.encode() for secret in (key, password) if secret]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await self._websocket(scope, receive, send)
        else:
            await self._http(scope, receive, send)

    async def _http(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = MutableHeaders(scope=scope)
        answer = self._app
        if _is_from_another_site(headers):
            answer = _refusal(403, "Only localhost and its own pages may call this server. Use an SSH tunnel.")
        elif not (self._is_public(scope) or self._knows(_basic_credentials(headers))):
            answer = _refusal(401, "Unauthorized. `gumleaf password` shows the password.")
        elif _has_undeclared_body(headers):
            answer = _refusal(415, "Send the header Content-Type: application/json.")
        else:
            headers["Authorization"] = f"Basic {base64.b64encode(self._key.encode()).decode()}"
        await answer(scope, receive, send)

    async def _websocket(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A browser cannot give a WebSocket headers, so Prefect's clients put the secret in their first message."""
        close = {"type": "websocket.close", "code": WS_1008_POLICY_VIOLATION, "reason": "Unauthorized"}
        if _is_from_another_site(Headers(scope=scope)):
            await send(close)
            return
        is_admitted = False

        async def receive_checked() -> Message:
            nonlocal is_admitted
            message = await receive()
            if is_admitted or message["type"] != "websocket.receive":
                return message
            if not self._knows(_token(message)):
                await send(close)
                return {"type": "websocket.disconnect", "code": WS_1008_POLICY_VIOLATION}
            is_admitted = True
            return {"type": "websocket.receive", "text": json.dumps({"type": "auth", "token": self._key})}

        async def send_checked(message: Message) -> None:
            if is_admitted or message["type"] != "websocket.send":
                await send(message)

        await self._app(scope, receive_checked, send_checked)

    def _is_public(self, scope: Scope) -> bool:
        if scope["method"] != "GET":
            return False
        return scope["path"] == "/api/health" or (self._has_login and not _NOT_THE_UI.match(scope["path"]))

    def _knows(self, offered: bytes) -> bool:
        return any(hmac.compare_digest(offered, secret) for secret in self._secrets)


def _is_from_another_site(headers: Headers) -> bool:
    """A page can point a name of its own at 127.0.0.1. Its calls then have a foreign Host, and an Origin to match."""
    host = headers.get("host", "")
    return not LOOPBACK_HOST.fullmatch(host) or headers.get("origin") not in (None, f"http://{host}")


def _has_undeclared_body(headers: Headers) -> bool:
    """A page may send any body but JSON without the browser asking the server first."""
    has_body = "transfer-encoding" in headers or headers.get("content-length", "0") != "0"
    return has_body and headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json"


def _basic_credentials(headers: Headers) -> bytes:
    scheme, _, encoded = headers.get("authorization", "").partition(" ")
    try:
        return base64.b64decode(encoded) if scheme.lower() == "basic" else b""
    except ValueError:
        return b""


def _token(message: Message) -> bytes:
    try:
        return str(json.loads(message["text"])["token"]).encode()
    except (ValueError, LookupError, TypeError, RecursionError):
        return b""


def _refusal(status: int, message: str) -> ASGIApp:
    """It has no WWW-Authenticate header, which would make a browser send the password on behalf of any page."""
    return JSONResponse({"exception_message": message}, status)
