"""Whom a page of the reading room is for."""

from typing import Protocol

from starlette.requests import Request

from gumleaf.access.room import ReadingRoom


class Reader(Protocol):
    @property
    def request(self) -> Request: ...

    @property
    def room(self) -> ReadingRoom: ...

    @property
    def site(self) -> str:
        """What whole addresses begin with."""
        ...
