"""Small renditions of stored files. They are a cache in the home, and obey all that a retrieval obeys."""

from functools import partial
from typing import Literal

from attrs import evolve, frozen

from gumleaf import policy
from gumleaf.access import inside, made, streaming
from gumleaf.auditlog import log_entries
from gumleaf.base.problems import Code, ContentError, Problem, rejection
from gumleaf.catalogue import folders
from gumleaf.catalogue.details import File
from gumleaf.model.findings import extension_of
from gumleaf.model.results import Value, refused_as
from gumleaf.parsers import renditions
from gumleaf.parsers.renditions import Kind
from gumleaf.policy import Principal
from gumleaf.repository import Repository

Size = Literal["thumbnail", "large"]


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
    if kind and "pages" not in file.properties and (pages := made.page_count(repository, who, opened, file.mime)):
        file = evolve(file, properties={**file.properties, "pages": pages})
    return FileView(file, kind, [])


def preview(
    repository: Repository,
    who: Principal,
    either_id: str,
    path: str,
    version: int | None,
    wanted: Size,
    page: int,
    member: str | None = None,
) -> Preview:
    """It is in the log before it is given."""
    log = partial(log_entries.record_preview, repository, who.name, either_id)
    try:
        opened = streaming.admitted(repository, who, either_id, path, version)
    except ContentError as error:
        log(refused_as(error), error.problems[0].code)
        raise
    file = _described(repository, who, either_id, opened.path, opened.source.commit.version)
    kind, identified, is_thumbnail = kind_of(file), file.mime, wanted == "thumbnail"
    if member:
        opened = found = inside.within(opened, repository, who, member)
        path, identified = opened.path, found.member.mime
        kind = renditions.kind_of(identified, extension_of(path)) if opened.size else None
    if kind is None or (mime := renditions.mime_of(kind, is_thumbnail=is_thumbnail)) is None:
        raise rejection(Code.NO_PREVIEW, "There is no preview of this format.", path)
    page = page if kind in ("picture", "pages") else 1
    name, arguments = f"{kind}-{wanted}-{page}", (kind, identified, extension_of(path), is_thumbnail, page)
    with made.from_a_file(repository, who, opened, name, renditions.render, *arguments, page=page) as rendition:
        data = rendition.read()
    log("delivered", f"{'Thumbnail' if is_thumbnail else 'Preview'}, SHA-256 {file.sha256}")
    return Preview(mime, data)


def _described(repository: Repository, who: Principal, either_id: str, path: str, version: int | None) -> File:
    with repository.catalogue.reading() as connection:
        return folders.file_named(connection, policy.visible(who), either_id, version, path)
