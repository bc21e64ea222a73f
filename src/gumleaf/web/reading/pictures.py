"""Thumbnails, and IIIF's Image API 3 at level 2. A picture is named by its file's SHA-256 and its page in that."""

import re
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter
from starlette.responses import JSONResponse, RedirectResponse, Response

from gumleaf.access import cutting
from gumleaf.access.cutting import Cut
from gumleaf.access.previews import Preview
from gumleaf.base.problems import unknown
from gumleaf.model import ids
from gumleaf.parsers.pyramids import TILE
from gumleaf.web import transfers
from gumleaf.web.parameters import Address, Text
from gumleaf.web.reading.readers import Reader

_CONTEXT = "http://iiif.io/api/image/3/context.json"
_PROFILE = {"Link": '<http://iiif.io/api/image/3/level2.json>;rel="profile"'}


def as_json_ld(me: Reader, document: dict[str, object]) -> Response:
    is_asked_for = "application/ld+json" in me.request.headers.get("accept", "")
    kind = f'application/ld+json;profile="{document["@context"]}"' if is_asked_for else "application/json"
    return JSONResponse(document, media_type=kind, headers={"Vary": "Accept"})


def routes(reader: Any) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/item/{id}/thumbnail")
    def thumbnail(me: Annotated[Reader, reader], id: Address, of: Text = "") -> Response:
        """Of its first page, unless a picture is named."""
        room = me.room
        picture = room.still(id, *(_named(of) if of else room.cover(id)), is_thumbnail=True)
        return transfers.preview(Preview("image/jpeg", picture))

    @router.get("/item/{id}/cover.jpg")
    def cover(me: Annotated[Reader, reader], id: Address) -> Response:
        room = me.room
        return transfers.preview(Preview("image/jpeg", room.still(id, *room.cover(id), is_thumbnail=False)))

    @router.get("/item/{id}/clip")
    def clip(me: Annotated[Reader, reader], id: Address, of: Text) -> Response:
        return transfers.preview(Preview("video/webm", me.room.clip(id, _named(of)[0])))

    @router.get("/iiif/{id}/{picture}")
    def base(me: Annotated[Reader, reader], id: Address, picture: Text) -> Response:
        return RedirectResponse(f"{_address(me, id, picture)}/info.json", 303)

    @router.get("/iiif/{id}/{picture}/info.json")
    def information(me: Annotated[Reader, reader], id: Address, picture: Text) -> Response:
        with me.room.pyramid(id, *_named(picture)) as pyramid:
            width, height = cutting.size_of(pyramid)
        steps = [1 << halvings for halvings in range(((max(width, height) - 1) // TILE).bit_length() + 1)]
        sizes = [{"width": -(-width // step), "height": -(-height // step)} for step in reversed(steps)]
        described = {
            "@context": _CONTEXT,
            "id": _address(me, id, picture),
            "type": "ImageService3",
            "protocol": "http://iiif.io/api/image",
            "profile": "level2",
            "width": width,
            "height": height,
            "maxWidth": cutting.MAX_SIDE,
            "maxHeight": cutting.MAX_SIDE,
            "sizes": [one for one in sizes if max(one.values()) <= cutting.MAX_SIDE],
            "tiles": [{"width": TILE, "scaleFactors": steps}],
            "extraQualities": list(cutting.QUALITIES[1:]),
            "extraFeatures": ["mirroring", "sizeUpscaling", "profileLinkHeader"],
        }
        return as_json_ld(me, described)

    @router.get("/iiif/{id}/{picture}/{region}/{size}/{rotation}/{last}")
    def part(
        me: Annotated[Reader, reader], id: Address, picture: Text, region: Text, size: Text, rotation: Text, last: Text
    ) -> Response:
        quality, _, format = last.partition(".")
        named, cut = _named(picture), Cut(region, size, rotation, quality, format).checked()
        # A browser may keep it, but must ask each time whether it may still show it.
        headers = _PROFILE | {"Cache-Control": "private, no-cache", "ETag": f'W/"{picture}"'}
        with me.room.pyramid(id, *named) as pyramid:
            if me.request.headers.get("if-none-match") == headers["ETag"]:
                return Response(None, 304, headers)
            return Response(cutting.rendered(pyramid, cut), 200, headers, cutting.FORMATS[format])

    return router


def _named(picture: str) -> tuple[str, int]:
    if not (found := re.fullmatch(r"([0-9a-f]{64})-([1-9][0-9]{0,6})", picture)):
        raise unknown("There is no such picture.")
    return found[1], int(found[2])


def _address(me: Reader, id: str, picture: str) -> str:
    _named(picture)
    return f"{me.site}/iiif/{quote(ids.address(id), safe='')}/{picture}"
