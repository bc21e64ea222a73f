"""Bytes on their way in and out. Nothing that is stored is ever served as something that a browser would run."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from urllib.parse import quote

import anyio
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response, StreamingResponse

from gumleaf.access.previews import Preview
from gumleaf.access.streaming import OpenFile
from gumleaf.base.problems import unknown
from gumleaf.base.streams import CHUNK, coalesced
from gumleaf.model import names
from gumleaf.model.exports import AT_THE_DESK
from gumleaf.model.findings import extension_of
from gumleaf.operations import Batch, Export, ExportSheet, ImportArchivematica, Retrieve
from gumleaf.web.callers import Caller

PLAYABLE = {
    ".mp3": "audio/mpeg",
    ".wav": "audio/wav",
    ".flac": "audio/flac",
    ".m4a": "audio/mp4",
    ".ogg": "audio/ogg",
    ".mp4": "video/mp4",
    ".m4v": "video/mp4",
    ".webm": "video/webm",
}
HEAD = "gumleaf.is_head"
"""Set in the scope of a HEAD request, which the routes get as a GET."""
_BYTES = "application/octet-stream"
_INERT = {"Content-Security-Policy": "sandbox; default-src 'none'"}
_RANGE = re.compile(r"bytes=\s*([0-9]{0,18})-([0-9]{0,18})\s*")
_SILENCE_SECONDS = 120


def body_of(request: Request) -> Iterator[bytes]:
    """For a route that runs in a thread. Nothing is read until it is asked for."""
    stream, piece = request.stream(), bytearray()

    async def next_piece() -> bytes:
        piece.clear()
        while len(piece) < CHUNK:
            with anyio.fail_after(_SILENCE_SECONDS):
                if (chunk := await anext(stream, None)) is None:
                    break
            piece.extend(chunk)
        return bytes(piece)

    try:
        while whole := anyio.from_thread.run(next_piece):
            yield whole
    except (ClientDisconnect, TimeoutError):
        yield bytes(piece)
        raise HTTPException(400, "The upload broke off.") from None


def length_of(request: Request) -> int | None:
    if request.headers.get("content-type", "").startswith("multipart/"):  # Its wrapping would be stored as content.
        raise HTTPException(415, "Send the file itself as the body, and no form.")
    return int(stated) if (stated := request.headers.get("content-length", "")).isdigit() else None


def _attached(name: str) -> dict[str, str]:
    plain = re.sub(r"[^A-Za-z0-9 ._-]", "_", name)
    return {
        "Content-Disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"
    } | _INERT


def is_playable(path: str) -> bool:
    return extension_of(path) in PLAYABLE


def stored_file(request: Request, file: OpenFile) -> Response:
    headers = _attached(names.basename(file.path)) | {"Accept-Ranges": "bytes", "ETag": f'"{file.sha256}"'}
    part = _range_of(request, headers["ETag"], file.size)
    start, end = part or (0, file.size)
    headers["Content-Length"] = str(end - start)
    if part:
        headers["Content-Range"] = f"bytes {start}-{end - 1}/{file.size}"
    mime = PLAYABLE.get(extension_of(file.path), _BYTES)
    if request.scope.get(HEAD):
        return Response(None, 206 if part else 200, headers, mime)
    chunks = file.chunks(start, end)
    first = next(chunks, b"")  # If even this cannot be verified, the answer is an error and no broken download.
    return StreamingResponse(chain([first], chunks), 206 if part else 200, headers, mime)


def _range_of(request: Request, tag: str, size: int) -> tuple[int, int] | None:
    """As HTTP has it, a range that is not understood, or is of other bytes, gets the whole file."""
    found = _RANGE.fullmatch(request.headers.get("range", ""))
    if not found or not any(found.groups()) or request.headers.get("if-range", tag) != tag:
        return None
    if not found[1]:
        start, end = max(size - int(found[2]), 0), size
    elif found[2] and int(found[2]) < int(found[1]):
        return None
    else:
        start, end = int(found[1]), min(int(found[2]) + 1, size) if found[2] else size
    if start >= end:
        raise HTTPException(416, f"The file has {size:,} bytes.", {"Content-Range": f"bytes */{size}"})
    return start, end


def preview(made: Preview) -> Response:
    return Response(made.data, headers=_INERT, media_type=made.mime)


def text_file(name: str, pieces: Iterable[str]) -> Response:
    return StreamingResponse(coalesced(piece.encode() for piece in pieces), headers=_attached(name), media_type=_BYTES)


def csv_file(name: str, lines: Iterable[str]) -> Response:
    """With the byte-order mark that Excel needs."""
    return text_file(name, chain("\ufeff", lines))


def made_by(caller: Caller, job_id: str) -> Response:
    """The DIP of a retrieval, the receipt of a delivery, an exported sheet, or the packages of an export."""
    order, result = caller.archive.job_result(job_id)
    if isinstance(order, Export):
        tar = caller.archive.fetch_export(job_id)
        chunks = () if caller.request.scope.get(HEAD) else tar
        return StreamingResponse(chunks, headers=_attached(f"{AT_THE_DESK}.tar"), media_type=_BYTES)
    if isinstance(order, Retrieve):
        path = caller.archive.fetch(order, result)
    elif isinstance(order, Batch | ImportArchivematica) and not order.receipt:
        path = result.receipt
    elif isinstance(order, ExportSheet) and Path(order.output).is_relative_to(caller.desk.home.claimed):
        path = result.path
    else:
        raise unknown("This job has nothing to download.")
    try:
        status = os.stat(path)
    except FileNotFoundError:
        raise HTTPException(410, "This download has expired, or was taken back. Ask for it again.") from None
    response = FileResponse(path, headers=_attached(path.name), media_type=_BYTES, stat_result=status)
    return Response(None, 200, response.headers) if caller.request.scope.get(HEAD) else response
