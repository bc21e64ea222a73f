"""Small renditions of stored files. They are a cache in the home, and obey all that a retrieval obeys."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Literal

from attrs import evolve, frozen

from gumleaf import policy
from gumleaf.access import streaming
from gumleaf.auditlog import log_entries
from gumleaf.base import durable, scratch
from gumleaf.base.problems import Code, ContentError, GumleafError, Problem, rejection
from gumleaf.base.space import require_space
from gumleaf.base.streams import write_file
from gumleaf.base.text import size
from gumleaf.catalogue import folders
from gumleaf.catalogue.details import File
from gumleaf.model.findings import extension_of
from gumleaf.model.results import Value, refused_as
from gumleaf.parsers import pool, renditions
from gumleaf.parsers.renditions import Kind
from gumleaf.policy import Principal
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


def view(repository: Repository, who: Principal, either_id: str, path: str, version: int | None) -> FileView:
    file = _described(repository, who, either_id, path, version)
    try:
        opened = streaming.admitted(repository, who, either_id, file.path, version)
    except ContentError as error:
        return FileView(file, None, list(error.problems))
    kind = kind_of(file)
    # A validator counts the pages only of a whole file, but a damaged one may still show them all.
    if "pages" not in file.properties and renditions.has_pages(file.mime, extension_of(file.path)):
        with suppress(GumleafError):
            pages = int(_made(repository, who, opened, file, "count", renditions.count_pages, kind))
            file = evolve(file, properties={**file.properties, "pages": pages})
    return FileView(file, kind, [])


def preview(
    repository: Repository, who: Principal, either_id: str, path: str, version: int | None, wanted: Size, page: int
) -> Preview:
    """It is in the log before it is given."""
    log = partial(log_entries.record_preview, repository, who.name, either_id)
    try:
        opened = streaming.admitted(repository, who, either_id, path, version)
    except ContentError as error:
        log(refused_as(error), error.problems[0].code)
        raise
    file = _described(repository, who, either_id, opened.path, opened.source.commit.version)
    kind, is_thumbnail = kind_of(file), wanted == "thumbnail"
    if kind is None or (mime := renditions.mime_of(kind, is_thumbnail=is_thumbnail)) is None:
        raise rejection(Code.NO_PREVIEW, "There is no preview of this format.", path)
    page = page if kind in ("picture", "pages") else 1
    name, arguments = f"{kind}-{wanted}-{page}", (kind, file.mime, extension_of(path), is_thumbnail, page)
    data = _made(repository, who, opened, file, name, renditions.render, *arguments)
    log("delivered", f"{'Thumbnail' if is_thumbnail else 'Preview'}, SHA-256 {file.sha256}")
    return Preview(mime, data)


def _described(repository: Repository, who: Principal, either_id: str, path: str, version: int | None) -> File:
    with repository.catalogue.reading() as connection:
        return folders.file_named(connection, policy.visible(who), either_id, version, path)


def _made(
    repository: Repository,
    who: Principal,
    opened: streaming.OpenFile,
    file: File,
    name: str,
    job: Callable[..., None],
    *arguments: object,
) -> bytes:
    """What a job of `renditions` writes for this file. It is kept in the cache under that name."""
    if file.size > _MAX_BYTES:
        raise rejection(Code.NO_PREVIEW, f"Only files of up to {size(_MAX_BYTES)} have a preview.", file.path)
    folder = downloads.previews_of(repository, opened.source.asset_id)
    cached = folder / f"{file.sha256}-{name}-edition-{renditions.EDITION}"
    with suppress(FileNotFoundError):
        return cached.read_bytes()
    with _at_once, repository.scratch_folder() as work:
        require_space(work, file.size)
        write_file(source := work / f"source{extension_of(file.path)}", opened.chunks())
        allowance, target = pool.Allowance.for_a_file(repository.settings.parsers, file.size), work / "preview"
        try:
            pool.run(job, allowance, source, target, *arguments)
        except pool.ParserFailed as failure:
            cause = str(failure).replace(str(source), "the file")
            raise rejection(Code.NO_PREVIEW, f"No preview could be made: {cause}", file.path) from None
        data = target.read_bytes()
    with downloads.turn(repository, opened.source.asset_id):  # It must not outlast a deletion that has come meanwhile.
        streaming.admitted(repository, who, opened.source.external_id, file.path, opened.source.commit.version)
        with suppress(OSError):
            repository.home.previews.mkdir(0o750, exist_ok=True)
            with suppress(FileExistsError):
                scratch.make(folder, repository.home, "preview")
            durable.write(cached, data)
    return data


def purge_expired(repository: Repository) -> int:
    home, hours = repository.home, repository.settings.downloads.keep_hours
    return scratch.remove_older(home.previews, home, "preview", hours * 3600) if home.previews.exists() else 0
