"""Uploads that go on after a break, by the tus protocol with its extensions for creation and termination."""

import base64
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Header
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response

from gumleaf.api import Archive
from gumleaf.model.uploads import Upload
from gumleaf.web import transfers
from gumleaf.web.callers import Caller
from gumleaf.web.parameters import Text
from gumleaf.web.rest.answers import as_json, one

_TUS = {"Tus-Resumable": "1.0.0"}
_PIECE = {"application/offset+octet-stream": {"schema": {"type": "string", "format": "binary"}}}
Length = Annotated[int, Header(ge=0, le=2**62)]


def _headers(upload: Upload) -> dict[str, str]:
    return _TUS | {"Upload-Offset": str(upload.offset), "Upload-Length": str(upload.length)}


def _metadata(header: str) -> dict[str, str]:
    try:
        pairs = (one.strip().partition(" ") for one in header.split(",") if one.strip())
        return {name: base64.b64decode(value, validate=True).decode() for name, _, value in pairs}
    except ValueError:
        raise HTTPException(400, "Upload-Metadata has pairs of a key and a value in Base64 of UTF-8.") from None


def add_routes(router: APIRouter, by: Callable[[Callable[..., object]], Any]) -> None:
    """The pages have them for a session, and the API for a token."""

    @router.post("/uploads", status_code=201, responses=one(Upload, 201))
    def begin_upload(
        me: Annotated[Caller, by(Archive.begin_upload)],
        upload_length: Length,
        upload_metadata: Annotated[Text, Header(description="`filename`, and a `key` to find it again by")] = "",
    ) -> Response:
        """Makes room for a file. With the key of one that was begun before, it gives that."""
        said = _metadata(upload_metadata)
        upload = me.archive.begin_upload(said.get("filename", "upload"), upload_length, key=said.get("key", ""))
        return JSONResponse(
            as_json(upload), 201, _headers(upload) | {"Location": f"{router.prefix}/uploads/{upload.upload_id}"}
        )

    @router.get("/uploads/{upload_id}", responses=one(Upload))
    def upload(me: Annotated[Caller, by(Archive.upload)], upload_id: Text) -> Response:
        """How much has arrived."""
        return JSONResponse(as_json(found := me.archive.upload(upload_id)), 200, _headers(found))

    @router.patch("/uploads/{upload_id}", status_code=204, openapi_extra={"requestBody": {"content": _PIECE}})
    def continue_upload(
        me: Annotated[Caller, by(Archive.continue_upload)], upload_id: Text, upload_offset: Length
    ) -> Response:
        """The body is the bytes from that offset on. What arrives before a break is kept."""
        return Response(
            None, 204, _headers(me.archive.continue_upload(upload_id, upload_offset, transfers.body_of(me.request)))
        )

    @router.delete("/uploads/{upload_id}", status_code=204)
    def drop_upload(me: Annotated[Caller, by(Archive.drop_upload)], upload_id: Text) -> Response:
        me.archive.drop_upload(upload_id)
        return Response(None, 204, _TUS)
