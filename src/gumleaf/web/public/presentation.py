"""IIIF's Presentation API 3: a manifest for each asset, and a collection for each of those."""

import html
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from fastapi import APIRouter
from starlette.responses import Response

from gumleaf.access import cutting, links
from gumleaf.access.room import Item
from gumleaf.base.problems import GumleafError, unknown
from gumleaf.catalogue.collections import Collection
from gumleaf.model import ids
from gumleaf.model.books import Book, Page, Piece
from gumleaf.model.findings import extension_of
from gumleaf.web import transfers
from gumleaf.web.parameters import Address, Number
from gumleaf.web.public.visitors import AnyVisitor, Visitor
from gumleaf.web.reading.pictures import as_json_ld
from gumleaf.web.rendering import link

router = APIRouter(prefix="/iiif")
Json = dict[str, Any]
_CONTEXT = {"@context": "http://iiif.io/api/presentation/3/context.json"}
_IN_A_PART = 500
_MAX_MEASURED = 20
_UPRIGHT = 2475, 3500
"""For a page whose file says nothing of its size, once enough files have been read. A viewer fits the picture in."""


@router.get("/collection")
def everything(me: AnyVisitor) -> Response:
    tops = [one for one in me.room.collections(with_totals=False) if one.depth == 0]
    head = {"id": f"{me.site}/iiif/collection", "type": "Collection", "label": _said(me.request.state.site.name)}
    return as_json_ld(me, _CONTEXT | head | {"items": _references(me, tops)})


@router.get("/{id}/collection")
def collection(me: AnyVisitor, id: Address, p: Number | None = None) -> Response:
    """A large one is given in parts, each a collection."""
    if not (item := me.room.item(id)).about.is_collection:
        raise unknown("This is no collection. It has a manifest.")
    address = links.manifest_of(me.site, item.about.asset_id, is_collection=True)
    members, total = me.room.members(item.about.asset_id, _IN_A_PART, ((p or 1) - 1) * _IN_A_PART)
    items = [] if p else _references(me, item.below)
    if p is None and total > _IN_A_PART:
        for number, start in enumerate(range(0, total, _IN_A_PART), 1):
            label = _said(f"{start + 1:,} to {min(start + _IN_A_PART, total):,}")
            items.append({"id": link(address, p=number), "type": "Collection", "label": label})
    else:
        for one in members:
            label = _said(one.title or one.external_id)
            items.append({"id": links.manifest_of(me.site, one.asset_id), "type": "Manifest", "label": label})
    return as_json_ld(me, _head(me, item, link(address, p=p), "Collection") | {"items": items})


@router.get("/{id}/manifest")
def manifest(me: AnyVisitor, id: Address) -> Response:
    if (item := me.room.item(id)).about.is_collection:
        raise unknown("This is a collection, and has no manifest.")
    book, address = me.room.book(item.about.asset_id), links.manifest_of(me.site, item.about.asset_id)
    canvases = dict(_Canvases(me, item).of(book))
    described = _head(me, item, address, "Manifest")
    described["items"] = list(canvases.values()) or [
        _blank(f"{address}/canvas/0", {"en": ["There is nothing to show"]})
    ]
    if pictured := next((one for one in canvases.values() if "thumbnail" in one), None):
        described["thumbnail"] = pictured["thumbnail"]
    if ranges := _ranges(address, book, canvases):
        described["structures"] = ranges
    return as_json_ld(me, described)


def _said(*values: str) -> Json:
    return {"none": list(values)}


def _as_text(value: str) -> str:
    """A viewer takes a value for HTML if it begins with a bracket, and some take every value for that."""
    return f"<span>{html.escape(value)}</span>" if "<" in value else value


def _references(me: Visitor, collections: Iterable[Collection]) -> list[Json]:
    return [
        {
            "id": links.manifest_of(me.site, one.asset_id, is_collection=True),
            "type": "Collection",
            "label": _said(one.title or one.external_id),
        }
        for one in collections
    ]


def _head(me: Visitor, item: Item, address: str, kind: str) -> Json:
    about, name = item.about, me.request.state.site.name
    label = _said(about.title or about.external_id)
    fields = {**about.fields, "reference": [about.external_id]}
    described: Json = _CONTEXT | {"id": address, "type": kind}
    described["label"] = label
    described["metadata"] = [
        {"label": _said(field.capitalize()), "value": _said(*map(_as_text, values))} for field, values in fields.items()
    ]
    page = {"id": links.page_of(me.site, about.asset_id), "type": "Text", "label": label, "format": "text/html"}
    described |= {"homepage": [page], "provider": [{"id": f"{me.site}/", "type": "Agent", "label": _said(name)}]}
    if rights := about.fields.get("rights"):
        described["requiredStatement"] = {"label": {"en": ["Rights"]}, "value": _said(*map(_as_text, rights))}
    return described | ({"partOf": _references(me, item.above[-1:])} if item.above else {})


def _blank(address: str, label: Json) -> Json:
    """A closed page keeps its place, and a manifest must have a canvas."""
    return {"id": address, "type": "Canvas", "label": label, "width": _UPRIGHT[0], "height": _UPRIGHT[1], "items": []}


def _ranges(address: str, book: Book, canvases: dict[int, Json]) -> list[Json]:
    """Each has its own pages and the chapters within it, in their order."""
    tops, holders = list[Json](), list[tuple[int, list[Json]]]()
    for at, chapter in enumerate(book.chapters):
        if not (numbers := [one for one in range(chapter.first, chapter.last + 1) if one in canvases]):
            continue
        below = book.chapters[at + 1 : at + 2]
        own = [one for one in numbers if not (below and below[0].depth > chapter.depth) or one < below[0].first]
        items = [{"id": canvases[one]["id"], "type": "Canvas"} for one in own or numbers[:1]]
        holders = [one for one in holders if one[0] < chapter.depth]
        made = {"id": f"{address}/range/{at + 1}", "type": "Range", "label": _said(chapter.label), "items": items}
        (holders[-1][1] if holders else tops).append(made)
        holders.append((chapter.depth, items))
    return tops


class _Canvases:
    def __init__(self, me: Visitor, item: Item) -> None:
        self._me, self._item, self._id = me, item, item.about.asset_id
        self._page = links.page_of(me.site, self._id)
        self._measured: dict[str, list[tuple[int, int]]] = {}

    def of(self, book: Book) -> Iterator[tuple[int, Json]]:
        for number, page in enumerate(book.pages, 1):
            address = f"{links.manifest_of(self._me.site, self._id)}/canvas/{number}"
            is_played = page.shown.medium in ("sound", "video")
            if not page.shown.is_open or not (found := self._played(page.shown) if is_played else self._pictured(page)):
                yield number, _blank(address, _said(page.label))
                continue
            extent, body = found
            painting = {"id": f"{address}/1", "type": "Annotation", "motivation": "painting"}
            canvas = {"id": address, "type": "Canvas", "label": _said(page.label), **extent}
            canvas["items"] = [
                {
                    "id": f"{address}/all",
                    "type": "AnnotationPage",
                    "items": [painting | {"body": body, "target": address}],
                }
            ]
            if page.shown.medium != "sound":
                small = link(f"{self._page}/thumbnail", of=page.picture)
                canvas["thumbnail"] = [{"id": small, "type": "Image", "format": "image/jpeg"}]
            if (text := page.transcript) and text != page.shown and self._me.room.may_keep(self._item, text):
                file = link(f"{self._page}/file", path=text.path)
                canvas["seeAlso"] = [{"id": file, "type": "Dataset", "label": _said(text.path)}]
            yield number, canvas

    def _pictured(self, page: Page) -> tuple[Json, Json]:
        service, (width, height) = f"{self._me.site}/iiif/{ids.address(self._id)}/{page.picture}", self._size_of(page)
        across, down = cutting.scaled("max", width, height)
        body = {"id": f"{service}/full/max/0/default.jpg", "type": "Image", "format": "image/jpeg"}
        more = {
            "width": across,
            "height": down,
            "service": [{"id": service, "type": "ImageService3", "profile": "level2"}],
        }
        return {"width": width, "height": height}, body | more

    def _played(self, file: Piece) -> tuple[Json, Json] | None:
        known, mime = file.properties, transfers.PLAYABLE.get(extension_of(file.path))
        if not (mime and known.get("seconds") and self._me.room.may_keep(self._item, file)):
            return None
        extent = {"duration": known["seconds"]} | {name: known[name] for name in ("width", "height") if known.get(name)}
        kind = "Sound" if file.medium == "sound" else "Video"
        return extent, {"id": link(f"{self._page}/file", path=file.path), "type": kind, "format": mime, **extent}

    def _size_of(self, page: Page) -> tuple[int, int]:
        file = page.shown
        width, height = file.properties.get("width"), file.properties.get("height")
        if (
            isinstance(width, int)
            and isinstance(height, int)
            and width
            and height
            and "stretched" not in file.properties
        ):
            return (height, width) if file.properties.get("sideways") else (width, height)
        if file.sha256 not in self._measured and len(self._measured) < _MAX_MEASURED:
            self._measured[file.sha256] = []
            with suppress(GumleafError):
                self._measured[file.sha256] = self._me.room.sizes(self._id, file)
        return next(iter(self._measured.get(file.sha256, [])[page.number - 1 :]), _UPRIGHT)
