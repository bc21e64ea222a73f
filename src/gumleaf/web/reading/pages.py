"""Searching, browsing and reading."""

import re
from datetime import date
from typing import Annotated, Any, Literal

from attrs import evolve
from fastapi import APIRouter
from starlette.responses import RedirectResponse, Response

from gumleaf.access import links
from gumleaf.access.room import Item
from gumleaf.base.clock import now
from gumleaf.base.problems import UsageError, unknown
from gumleaf.catalogue.search import Filters
from gumleaf.model import ids
from gumleaf.model.results import VirusScan
from gumleaf.web import transfers
from gumleaf.web.parameters import Address, Blank, MaybeText, Number, Text
from gumleaf.web.reading.readers import Reader
from gumleaf.web.rendering import PAGE_SIZE, link, page

_IN_A_GRID = 48


def routes(reader: Any) -> APIRouter:
    """`reader` is the dependency that says who is asking."""
    router = APIRouter(include_in_schema=False)

    @router.get("/search")
    def search(
        me: Annotated[Reader, reader],
        q: Text = "",
        collection: MaybeText = None,
        creator: MaybeText = None,
        subject: MaybeText = None,
        years: MaybeText = None,
        format: MaybeText = None,
        scan: Annotated[VirusScan | None, Blank] = None,
        since: Annotated[date | None, Blank] = None,
        until: Annotated[date | None, Blank] = None,
        all_versions: bool = False,
        p: Number = 1,
    ) -> Response:
        room = me.room
        filters = Filters(
            None, format, since, until, None, collection, creator=creator, subject=subject, years=_years(years)
        )
        if not room.who.is_a_visitor:  # The public site's form has neither.
            filters = evolve(filters, virus_scan=scan, all_versions=all_versions)
        found = room.find(q, filters, PAGE_SIZE, (p - 1) * PAGE_SIZE)
        return page(me.request, "search", found=found, q=q, p=p, collections=found.known)

    @router.get("/item/{id}")
    def item(
        me: Annotated[Reader, reader],
        id: Address,
        p: Number = 1,
        path: MaybeText = None,
        show: MaybeText = None,
        view: Literal["read", "pages", "files"] = "read",
    ) -> Response:
        """With `path`, `p` is a page of that file. `show` is a file of the page, in place of its master."""
        room = me.room
        shown = room.item(id)
        asset_id, values = shown.about.asset_id, _about(me, shown) | {"p": p, "grid": _IN_A_GRID}
        if shown.about.is_collection:
            members, total = room.members(asset_id, _IN_A_GRID, (p - 1) * _IN_A_GRID)
            return page(me.request, "browse", members=members, total=total, **values)
        book, leaf, file, text = room.book(asset_id), None, None, ""
        if path is not None and (place := book.place_of(path, p)):
            other = path if book.pages[place - 1].showing(path) != book.pages[place - 1] else None
            query = {"p": place, "q": me.request.query_params.get("q"), "show": other}
            return RedirectResponse(link(f"/item/{ids.address(asset_id)}", **query), 303)
        if path is not None:
            view, file = "read", room.piece(asset_id, path)
            text = room.transcript(asset_id, file, p) if file.medium in ("text", "pages") else ""
        elif not book.pages:
            view = "files"
        elif view == "read":
            if p > len(book.pages):
                raise unknown(f"It has no page {p}. The last is {len(book.pages)}.")
            leaf = book.pages[p - 1].showing(show)
            text = room.transcript(asset_id, leaf.transcript, leaf.number) if leaf.transcript else ""
        files, total = room.files(asset_id, PAGE_SIZE, (p - 1) * PAGE_SIZE) if view == "files" else ([], 0)
        values |= {"book": book, "view": view, "text": text, "files": files, "total": total}
        return page(me.request, "read", alone=file, leaf=leaf, room=room, playable=transfers.is_playable, **values)

    @router.get("/item/{id}/file")
    def file(me: Annotated[Reader, reader], id: Address, path: Text) -> Response:
        return transfers.stored_file(me.request, me.room.open_file(id, path))

    return router


def _years(written: str | None) -> tuple[int, int] | None:
    if written is None:
        return None
    if not (found := re.fullmatch(r"(-?[0-9]{1,7})(?:\.\.(-?[0-9]{1,7}))?", written.strip())):
        raise UsageError("Write years as 1900, or as 1900..1910.")
    first, last = (max(min(int(one), 9999), -200_000) for one in (found[1], found[2] or found[1]))
    return first, last


def _about(me: Reader, shown: Item) -> dict[str, object]:
    repository, about = me.room.repository, shown.about
    published = links.of_one(repository, about.asset_id, is_collection=about.is_collection)
    said = [
        "; ".join(about.fields.get("creator", ())),
        about.title or about.external_id,
        *about.fields.get("date", ())[:1],
        ", ".join([repository.settings.public.name, *(one.title for one in shown.above), about.external_id]),
    ]
    citation = " ".join(one if one.endswith((".", "?", "!")) else f"{one}." for one in said if one)
    citation = f"{citation} {published.page} (accessed {now().date()})." if published else ""
    return {"item": shown, "published": published, "citation": citation}
