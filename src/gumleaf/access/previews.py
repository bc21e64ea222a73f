"""Small renditions of stored files. They are a cache in the home, and obey all that a retrieval obeys."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Literal

from attrs import frozen

from gumleaf.access import streaming
from gumleaf.base import durable, scratch
from gumleaf.base.problems import Code, ContentError, Problem, rejection
from gumleaf.base.space import require_space
from gumleaf.base.streams import write_file
from gumleaf.base.text import size
from gumleaf.catalogue import folders
from gumleaf.catalogue.details import File
from gumleaf.model.findings import extension_of
from gumleaf.model.results import Value
from gumleaf.parsers import pool, renditions
from gumleaf.parsers.renditions import Kind
from gumleaf.preservation import downloads
from gumleaf.repository import Repository

Size = Literal["thumbnail", "large"]
_MAX_BYTES = 1_000_000_000
_at_once = threading.BoundedSemaphore(pool.WORKERS)


@frozen
class Preview:
    mime: str
    data: bytes


@frozen
class FileView(Value):
    file: File
    preview: Kind | None
    obstacles: list[Problem]
    """What keeps it from being delivered."""


def kind_of(file: File) -> Kind | None:
    return renditions.kind_of(file.mime, extension_of(file.path)) if file.size else None


def view(repository: Repository, either_id: str, version: int | None, file: File, actor: str) -> FileView:
    try:
        streaming.admitted(repository, either_id, file.path, version, actor)
    except ContentError as error:
        return FileView(file, None, list(error.problems))
    return FileView(file, kind_of(file), [])


def preview(
    repository: Repository, either_id: str, path: str, version: int | None, wanted: Size, page: int, actor: str
) -> Preview:
    opened = streaming.admitted(repository, either_id, path, version, actor)
    with repository.catalogue.reading() as connection:
        file = folders.file_named(
            connection, either_id, opened.source.commit.version, opened.path, with_withdrawn=False
        )
    kind = kind_of(file)
    if kind is None or (mime := renditions.mime_of(kind, is_thumbnail=wanted == "thumbnail")) is None:
        raise rejection(Code.NO_PREVIEW, "There is no preview of this format.", path)
    if file.size > _MAX_BYTES:
        raise rejection(Code.NO_PREVIEW, f"Only files of up to {size(_MAX_BYTES)} have a preview.", path)
    folder = downloads.previews_of(repository, opened.source.asset_id)
    page = page if kind in ("picture", "pages") else 1
    cached = folder / f"{file.sha256}-{kind}-{wanted}-{page}"
    with suppress(FileNotFoundError):
        return Preview(mime, cached.read_bytes())
    with _at_once, repository.scratch_folder() as work:
        require_space(work, file.size)
        write_file(source := work / f"source{extension_of(path)}", opened.chunks())
        data = _rendered(repository, file, source, kind, wanted, page)
    with downloads.turn(repository, opened.source.asset_id):  # It must not outlast a deletion that has come meanwhile.
        streaming.admitted(repository, either_id, path, opened.source.commit.version, actor)
        with suppress(OSError):
            repository.home.previews.mkdir(0o750, exist_ok=True)
            with suppress(FileExistsError):
                scratch.make(folder, repository.home, "preview")
            durable.write(cached, data)
    return Preview(mime, data)


def _rendered(repository: Repository, file: File, source: Path, kind: Kind, wanted: Size, page: int) -> bytes:
    allowance, target = pool.Allowance.for_a_file(repository.settings.parsers, file.size), source.with_name("preview")
    try:
        pool.run(renditions.render, allowance, kind, file.mime, source, target, wanted == "thumbnail", page)
    except pool.ParserFailed as failure:
        cause = str(failure).replace(str(source), "the file")
        raise rejection(Code.NO_PREVIEW, f"No preview could be made: {cause}", file.path) from None
    return target.read_bytes()


def purge_expired(repository: Repository) -> int:
    home, hours = repository.home, repository.settings.downloads.keep_hours
    return scratch.remove_older(home.previews, home, "preview", hours * 3600) if home.previews.exists() else 0
