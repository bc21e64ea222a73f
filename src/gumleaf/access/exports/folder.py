"""The folder of an export. A package appears in it whole, and none is removed but by its successor."""

import os
import posixpath
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from attrs import evolve

from gumleaf.base import durable, scratch
from gumleaf.base.problems import Code, ContentError, Problem, UsageError, fault
from gumleaf.base.progress import Meter
from gumleaf.base.spill import DiskDict
from gumleaf.base.streams import read_file, sha256
from gumleaf.base.text import printable
from gumleaf.ingest import uploading
from gumleaf.metadata import eark, sealed_history
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.xml import HREF
from gumleaf.model import ids, names, paths
from gumleaf.model.exports import MANIFEST, ExportResult, Listed, Manifest
from gumleaf.repository import Repository

_SYNCED_ONE_BY_ONE = 200
_LEFT_OVER = "This package is from an earlier run, and no part of the export now. Remove it before you pass that on."


def place_for(repository: Repository, to: str) -> Path:
    if not to.strip() or paths.is_in_s3(to):
        raise UsageError("An export is written to a folder. Name one, and copy it to a bucket afterwards if need be.")
    home, folder = repository.home, Path(to).resolve()
    stored = (Path(name) for name in repository.location_names if not paths.is_in_s3(name))
    kept = home.inbox, home.inboxes, home.claimed, home.held, home.quarantine, home.work, home.downloads, *stored
    if not is_for_a_download(repository, folder) and any(folder.is_relative_to(one.resolve()) for one in kept):
        raise UsageError("That folder is one of the archive's own, or lies in one. Export to another.")
    return folder


def is_for_a_download(repository: Repository, folder: Path) -> bool:
    within = folder.resolve().parent.parent
    return within.parent == repository.home.claimed.resolve() and within.name.startswith(uploading.PREFIX)


@contextmanager
def taken(repository: Repository, folder: Path) -> Iterator[None]:
    with repository.catalogue.try_lock(f"an export to {folder}") as is_free:
        if not is_free:
            raise fault(Code.BUSY, "Another export is writing to this folder. Wait for it, or choose another.")
        yield


def manifest_in(folder: Path) -> Manifest | None:
    with suppress(FileNotFoundError, NotADirectoryError, ValueError):
        return Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    return None


def begin(folder: Path, asset_id: str | None) -> None:
    """It must be new, empty, or that of an earlier export of the same."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise UsageError(f"{printable(folder.name)} is a file. Export to a folder.")
    if (earlier := manifest_in(folder)) and earlier.of != asset_id:
        raise UsageError("This folder holds the export of something else. Give each export a folder of its own.")
    folder.mkdir(parents=True, exist_ok=True)
    shown = (one for one in folder.iterdir() if not (one.name[0] == "." or names.is_litter(one.name)))
    others = (one for one in shown if one.name not in (MANIFEST, "lost+found") and not eark.head_of(one))
    if not earlier and (other := next(others, None)):
        raise UsageError(f"This folder holds {printable(other.name)}. Export to one that is new or empty.")
    _write(folder, Manifest(of=asset_id))


def finish(folder: Path, asset_id: str | None, results: list[ExportResult]) -> list[ExportResult]:
    """Writes the manifest. Returns the results with what the folder has beyond them, or has lost meanwhile."""
    results = [_if_still_there(folder, one) for one in results]
    listed = [
        Listed(folder=one.package, external_id=one.external_id, sha256=one.sha256)
        for one in results
        if one.package and one.external_id and one.sha256
    ]
    left_out = Counter(one.outcome for one in results if not one.package)
    is_finished = not (left_out["waiting"] or left_out["cancelled"])
    manifest = Manifest(of=asset_id, is_finished=is_finished, packages=listed, left_out=dict(left_out))
    if folder.is_dir():
        _write(folder, manifest)
        results += _left_over(folder, {one.folder for one in listed}) if is_finished else ()
    return results


def _if_still_there(folder: Path, result: ExportResult) -> ExportResult:
    if not result.package or (folder / result.package / eark.METS).is_file():
        return result
    message = "Its package was written, but is not in the folder. All workers must see the same folder. Export again."
    return evolve(
        result, outcome="error", package=None, sha256=None, problems=[Problem(Code.FILE_MISSING, "", message)]
    )


def _left_over(folder: Path, listed: set[str]) -> Iterator[ExportResult]:
    """They stay. The archive may have lost what is in one, and it would then be the only copy."""
    for package in sorted(one for one in folder.iterdir() if one.name not in listed):
        if head := eark.head_of(package):
            yield ExportResult(
                external_id=head.external_id,
                asset_id=ids.asset_id(head.external_id),
                outcome="left_over",
                is_collection=head.is_collection,
                problems=[Problem(Code.STRAY_FILE, package.name, _LEFT_OVER)],
            )


def _write(folder: Path, manifest: Manifest) -> None:
    durable.write(folder / MANIFEST, f"{manifest.model_dump_json(indent=1)}\n".encode())


def files_in(package: Path) -> Iterator[str]:
    """All that is no folder, by its path in the package."""
    for folder, folders, files in os.walk(package):
        links = (name for name in folders if os.path.islink(f"{folder}/{name}"))
        yield from (f"{folder}/{name}".removeprefix(f"{package}/") for name in (*files, *links))


def is_whole(package: Path) -> bool:
    """Reads all of it. Raises if it has a file that gumleaf did not put there, which its successor would destroy."""
    listed: DiskDict[str] = DiskDict()
    try:
        if not sealed_history.is_intact(read_file(package / eark.METS), (package / eark.METS).stat().st_size):
            return False
        for name in (eark.METS, eark.REPRESENTATION_METS):
            if name in listed and sha256(read_file(package / name)) != listed[name]:
                return False
            for path, digest in _listed_by(package, name):
                listed[names.readable(path)] = digest
    except (FileNotFoundError, ContentError):
        return False
    for path in files_in(package):
        if path != eark.METS and names.readable(path) not in listed and not names.is_litter(path):
            message = "Someone has added this to the package of an earlier run. Move it out, and export again."
            raise fault(Code.STRAY_FILE, message, f"{package.name}/{path}")
    meter = Meter("Verifying", None)
    return all(
        (file := package / names.raw(path)).is_file() and sha256(meter.counting(read_file(file))) == digest
        for path, digest in listed.pairs()
    )


def _listed_by(package: Path, name: str) -> Iterator[tuple[str, str]]:
    """Each file's path, with the very bytes of its reference, and its digest."""
    for element in Mets(package / name, name, is_stored=True).elements("file", "mdRef"):
        href = next(element.iterchildren(), element).get(HREF, "")
        path = posixpath.join(posixpath.dirname(name), unquote(href, errors="surrogateescape"))
        yield path, element.get("CHECKSUM", "")


def make_durable(package: Path) -> None:
    """Before it gets its name, so that no power cut leaves a package whose files have lost their bytes."""
    found = list(islice(package.rglob("*"), _SYNCED_ONE_BY_ONE + 1))
    if len(found) > _SYNCED_ONE_BY_ONE:
        durable.sync_its_disk(package)
    else:
        for path in (*found, package):
            durable.sync(path)


def put_in_place(built: Path, folder: Path) -> None:
    """A predecessor is left beside where `built` was."""
    if os.path.lexists(target := folder / built.name):
        target.rename(scratch.beside(built.parent, "replaced"))
    durable.move(built, target)
