"""Packs a DIP and makes it appear, whole and by rename."""

import os
import re
import secrets
import time
import unicodedata
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, count
from pathlib import Path
from urllib.parse import quote

from gumleaf.access.gate import Admission
from gumleaf.access.source import Source
from gumleaf.access.unpacking import Contents, as_member
from gumleaf.base import scratch
from gumleaf.base.problems import Code, rejection
from gumleaf.base.scratch import STAGING_LINK
from gumleaf.base.streams import Cursor, read_file
from gumleaf.containers import Member
from gumleaf.containers.writing import write_container
from gumleaf.metadata import sealed_history
from gumleaf.model import names, paths
from gumleaf.model.results import DipFormat
from gumleaf.preservation import downloads
from gumleaf.repository import Repository
from gumleaf.sip import special_files


def prepare(repository: Repository, work: Path, to: str | None) -> Path:
    """A folder on the destination's file system. The link lets recovery find it."""
    if to and paths.is_in_s3(to):
        repository.remote(to)  # A mistake shows before the DIP is made.
        (staging := work / "dip").mkdir()
        return staging
    staging = scratch.beside(Path(to) if to else repository.home.downloads, work.name)
    (work / STAGING_LINK).symlink_to(staging)
    staging.mkdir(parents=True)
    return staging


def name_of(source: Source, suffix: str = "") -> str:
    plain = unicodedata.normalize("NFKD", source.external_id).encode("ascii", "ignore").decode()
    slug = re.sub(r"[^A-Za-z0-9]+", "-", plain)[:80].strip("-") or "asset"
    return f"{slug}_{suffix or f'v{source.commit.version}r{source.commit.revision}'}"


def pack(contents: Contents, form: DipFormat) -> Path:
    folder = contents.folder
    beside = [folder / "mets.xml"] if contents.has_mets else []
    beside += (path for name in (sealed_history.NAME, special_files.LIST) for path in folder.glob(name))
    first = [Member(one.name, "file", one.stat().st_size, time.time_ns(), partial(read_file, one)) for one in beside]
    wanted = (file for file in contents.listing if file.role in ("content", "folder"))
    content = Cursor(read_file(folder / "content"))
    members = (as_member(file, partial(content.take, file.size)) for file in wanted)
    total = sum(member.size for member in first) + (folder / "content").stat().st_size
    links = map(special_files.as_member, contents.links)
    write_container(chain(first, members, links), total, target := folder.with_name(f"{folder.name}.{form}"), form)
    return target


def deliver(
    repository: Repository, asset_id: str, dip: Path, to: str | None, admission: Admission
) -> tuple[Path | None, str | None]:
    """Returns the DIP's path and URL. Nothing that is there is ever overwritten."""
    if to:
        return _beside_others(dip, Path(to)), None
    token, parcel = secrets.token_hex(16), dip.parent / secrets.token_hex(8)
    scratch.make(parcel, repository.home, "download")
    downloads.label(parcel, asset_id, admission.closes, admission.label)
    dip.rename(parcel / dip.name)
    parcel.rename(folder := repository.home.downloads / token)
    base = repository.settings.downloads.base_url
    return folder / dip.name, f"{base.rstrip('/')}/{token}/{quote(dip.name)}" if base else None


def upload(repository: Repository, dip: Path, to: str, confirm: Callable[[], None]) -> str:
    """Returns its URL. If `confirm` raises at the end, it is taken back."""
    for path in _all_in(dip):
        if path.is_symlink() or not names.is_utf8(path.name):
            message = "A bucket can hold neither a link nor a name that is not UTF-8. Ask for a zip or a tar."
            raise rejection(Code.REQUEST_INVALID, message, str(path.relative_to(dip.parent)))
    return repository.remote(to).receive(dip, _names_for(dip), confirm)


def _all_in(dip: Path) -> Iterator[Path]:
    return (Path(folder, name) for folder, folders, files in os.walk(dip) for name in (*folders, *files))


def _names_for(dip: Path) -> Iterator[str]:
    stem, dot, extension = dip.name.partition(".")
    return chain([dip.name], (f"{stem}-{number}{dot}{extension}" for number in count(2)))


def _beside_others(dip: Path, to: Path) -> Path:
    free = (to / name for name in _names_for(dip) if not os.path.lexists(to / name))
    while True:
        target = next(free)
        try:
            _move_if_free(dip, target)
        except OSError:
            if not os.path.lexists(target):
                raise
        else:
            return target


def _move_if_free(dip: Path, target: Path) -> None:
    """A rename would replace a file that appeared just now; a link cannot. Folders and FAT have no links."""
    try:
        os.link(dip, target)
    except FileExistsError:
        raise
    except OSError:
        dip.rename(target)
    else:
        dip.unlink()


def purge_expired(repository: Repository) -> int:
    home, hours = repository.home, repository.settings.downloads.keep_hours
    return scratch.remove_older(home.downloads, home, "download", hours * 3600)
