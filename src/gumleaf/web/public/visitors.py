"""A visitor of the public site, and the limits that all of them keep to."""

import ipaddress
import re
from collections import Counter
from contextlib import suppress
from typing import Annotated

from attrs import frozen
from fastapi import Depends
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Scope

from gumleaf.access.room import ReadingRoom
from gumleaf.base import settings
from gumleaf.base.clock import now
from gumleaf.base.home import Home
from gumleaf.policy import Principal
from gumleaf.service.opening import repository_of
from gumleaf.web.guard import HEADERS, Guard

_CHEAP = re.compile(r"/static/.*|/logo|.*/thumbnail|/iiif/.*/(info\.json|\d{1,3},\d{0,3}/0/default\.jpg)")
_TIMES = 10
_MAX_ADDRESS = 8000


@frozen
class Visitor:
    request: Request
    room: ReadingRoom
    site: str


def _visitor(request: Request) -> Visitor:
    room = ReadingRoom(repository_of(request.app.state.home), Principal())
    return Visitor(request, room, request.state.site.url.rstrip("/"))


ANYONE = Depends(_visitor)
AnyVisitor = Annotated[Visitor, ANYONE]


class PublicGuard(Guard):
    headers = HEADERS | {"Access-Control-Allow-Origin": "*", "Cross-Origin-Resource-Policy": "cross-origin"}

    def __init__(self, app: ASGIApp, home: Home) -> None:
        super().__init__(app, None)
        self._home, self._minute, self._spent = home, 0, Counter[str]()

    def _admit(self, scope: Scope, headers: Headers) -> None:
        scope.setdefault("state", {})["site"] = site = settings.load(self._home).public
        if site.url is None:
            raise HTTPException(404, "This site is turned off.")
        if len(scope["path"]) + len(scope["query_string"]) > _MAX_ADDRESS:
            raise HTTPException(414, f"An address may have {_MAX_ADDRESS:,} characters.")
        minute, second = divmod(int(now().timestamp()), 60)
        if minute != self._minute:
            self._minute, self._spent = minute, Counter()
        who = _network_of(scope["client"][0] if scope.get("client") else "")
        self._spent[who] += 1 if _CHEAP.fullmatch(scope["path"]) else _TIMES
        if self._spent[who] > site.requests_per_minute:
            raise HTTPException(429, "That was too many requests. Wait a minute.", {"Retry-After": str(60 - second)})


def _network_of(address: str) -> str:
    """With IPv6, one visitor has a whole network."""
    with suppress(ValueError):
        if (six := ipaddress.IPv6Address(address)).ipv4_mapped is None:
            return str(ipaddress.IPv6Network((six, 64), strict=False))
    return address
