"""What is made from stored files to show them. It is a cache in the home, with a folder for each asset."""

import os
import shutil
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from gumleaf.access import streaming
from gumleaf.base import durable, scratch
from gumleaf.base.problems import Code, GumleafError, rejection
from gumleaf.base.space import require_space
from gumleaf.base.streams import read_file, sha256, write_afresh
from gumleaf.base.text import size
from gumleaf.model.findings import extension_of
from gumleaf.parsers import pool, renditions
from gumleaf.policy import Principal
from gumleaf.preservation import downloads
from gumleaf.repository import Repository

_MAX_BYTES = 1_000_000_000
_BLOCK = 4096
_at_once = threading.BoundedSemaphore(pool.WORKERS)
_turns = [threading.Lock() for _ in range(64)]
"""So that what many ask for at once is made once."""
_SECONDS_TO_REMEMBER = 600
_failures: dict[str, tuple[float, str]] = {}
"""So that no visitor can have a broken file parsed again and again."""
_room_left: dict[Path, int] = {}
"""How much this process may add to a cache before it looks at its size again."""


def kept(repository: Repository, asset_id: str, name: str) -> BinaryIO | None:
    try:
        return open(_path(repository, asset_id, name), "rb")
    except FileNotFoundError:
        return None


def from_a_file(
    repository: Repository,
    who: Principal,
    opened: streaming.OpenFile,
    name: str,
    job: Callable[..., None],
    *arguments: object,
    page: int = 1,
) -> BinaryIO:
    """What a parser's job writes for this file. Whoever asks for a later `page` is leafing, so the file is kept too."""
    if opened.size > _MAX_BYTES:
        raise rejection(Code.NO_PREVIEW, f"Only files of up to {size(_MAX_BYTES)} have a preview.", opened.path)
    source, name = opened.source, f"{opened.sha256}-{name}"
    with _turns[hash(name) % len(_turns)]:
        if found := kept(repository, source.asset_id, name):
            return found
        if who.is_a_visitor and (known := _failures.get(name)) and time.monotonic() < known[0]:
            raise rejection(Code.NO_PREVIEW, known[1], opened.path)
        with _at_once, repository.scratch_folder() as work:
            copy = work / f"source{extension_of(opened.path)}"
            is_from_storage = _bring(repository, opened, copy)
            allowance = pool.Allowance.for_a_file(repository.settings.parsers, opened.size)
            try:
                pool.run(job, allowance, copy, target := work / "preview", *arguments)
            except pool.ParserFailed as failure:
                message = f"No preview could be made: {str(failure).replace(str(copy), 'the file')}"
                if who.is_a_visitor:
                    _failures[name] = time.monotonic() + _SECONDS_TO_REMEMBER, message
                raise rejection(Code.NO_PREVIEW, message, opened.path) from None
            if is_from_storage and page > 1:
                _keep_source(repository, opened, copy)
            return keep(repository, source.asset_id, name, target, opened.admit_again)


def _name_as_a_source(opened: streaming.OpenFile) -> str:
    return f"{opened.sha256}-source"


def _bring(repository: Repository, opened: streaming.OpenFile, copy: Path) -> bool:
    """Verified, wherever it comes from. Returns whether that is storage."""
    cached = _path(repository, opened.source.asset_id, _name_as_a_source(opened))
    with suppress(OSError):
        os.link(cached, copy)
        if sha256(read_file(copy)) == opened.sha256:
            return False
        cached.unlink()
    require_space(copy.parent, opened.size)
    write_afresh(copy, opened.chunks())
    return True


def _keep_source(repository: Repository, opened: streaming.OpenFile, copy: Path) -> None:
    with suppress(OSError):  # Without hard links into the cache, each page needs a copy anyway.
        if copy.stat().st_dev == repository.home.previews.stat().st_dev:
            keep(repository, opened.source.asset_id, _name_as_a_source(opened), copy, opened.admit_again).close()


def page_count(repository: Repository, who: Principal, opened: streaming.OpenFile, mime: str) -> int | None:
    """None for what has no pages, or cannot be read."""
    if renditions.has_pages(mime, extension := extension_of(opened.path)):
        counting = repository, who, opened, "count", renditions.count_pages, renditions.kind_of(mime, extension)
        with suppress(GumleafError), from_a_file(*counting) as counted:
            return int(counted.read())
    return None


def keep(repository: Repository, asset_id: str, name: str, file: Path, check: Callable[[], object]) -> BinaryIO:
    """`check` raises if it may no longer be had, since it must not outlast a deletion that has come meanwhile."""
    cached = _path(repository, asset_id, name)
    with downloads.turn(repository, asset_id):
        check()
        result = open(file, "rb")  # noqa: SIM115
        if file.stat().st_size > repository.settings.downloads.max_previews // 2:
            return result
        with suppress(OSError):
            repository.home.previews.mkdir(0o750, exist_ok=True)
            with suppress(FileExistsError):
                scratch.make(cached.parent, repository.home, "preview")
            _make_room(repository, file.stat().st_size + _BLOCK)
            durable.sync(partial := Path(shutil.move(file, cached.with_suffix(".partial"))))
            partial.replace(cached)
    return result


def forget(repository: Repository, asset_id: str, names: Iterable[str]) -> None:
    for name in names:
        _path(repository, asset_id, name).unlink(missing_ok=True)


def _path(repository: Repository, asset_id: str, name: str) -> Path:
    return downloads.previews_of(repository, asset_id) / f"{name}-edition-{renditions.EDITION}"


def _make_room(repository: Repository, needed: int) -> None:
    """The oldest go first, until a tenth of the cache is free."""
    cache, limit = repository.home.previews, repository.settings.downloads.max_previews
    _room_left[cache] = _room_left.get(cache, 0) - needed
    if _room_left[cache] >= 0:
        return
    found = []
    for folder in scratch.marked_in(cache, repository.home, "preview"):
        with suppress(FileNotFoundError):
            found += [(one.stat(), one.path) for one in os.scandir(folder) if one.name != scratch.MARK]
    excess = sum(status.st_size + _BLOCK for status, _ in found) + needed - limit * 0.9
    for status, path in sorted(found, key=lambda one: one[0].st_mtime):
        if excess > 0:
            Path(path).unlink(missing_ok=True)
            excess -= status.st_size + _BLOCK
    _room_left[cache] = limit // 20


def purge_expired(repository: Repository) -> int:
    home, hours = repository.home, repository.settings.downloads.keep_hours
    return scratch.remove_older(home.previews, home, "preview", hours * 3600) if home.previews.exists() else 0
