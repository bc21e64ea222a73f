"""An export that the desk has made, as one tar. Whether it may be had is decided again when it is fetched."""

import os
import tarfile
from collections.abc import Iterator
from pathlib import Path

from gumleaf.access.exports import exporter
from gumleaf.access.exports import folder as folders
from gumleaf.base.problems import Code, ContentError, Gone, Problem, unknown
from gumleaf.base.streams import coalesced, read_file
from gumleaf.containers.writing import tar_header
from gumleaf.metadata import eark
from gumleaf.model.exports import MANIFEST, Manifest
from gumleaf.model.operation import Operation
from gumleaf.operations import Export
from gumleaf.policy import Principal
from gumleaf.repository import Repository

_GONE = Problem(Code.WITHDRAWN, "", "This export has expired, or something in it has changed since. Export again.")


def as_a_tar(repository: Repository, who: Principal, order: Operation[object], asker: str) -> Iterator[bytes]:
    """Raises before the first byte unless each package is what this person would get now."""
    if not isinstance(order, Export) or asker != who.name:  # The log has the override under the asker's name.
        raise unknown("You have made no such export.")
    if not folders.is_for_a_download(repository, folder := Path(order.to)):
        raise unknown("This export was written to a folder, and has nothing to download.")
    if (manifest := folders.manifest_in(folder)) is None or not manifest.is_finished:
        raise Gone([_GONE])
    for listed in manifest.packages:
        try:
            gate = exporter.gate_for(repository, who, order, listed.external_id)
            state = exporter.state_of(gate, who, gate.decide())
        except ContentError:
            raise Gone([_GONE]) from None
        if (head := eark.head_of(folder / listed.folder)) is None or head.state != state:
            raise Gone([_GONE])
    return coalesced(_tar(folder, manifest))


def _tar(folder: Path, manifest: Manifest) -> Iterator[bytes]:
    def fail(error: OSError) -> None:
        raise error

    yield from _member(folder, folder / MANIFEST)
    for listed in manifest.packages:
        for parent, folders_, files in os.walk(folder / listed.folder, onerror=fail):
            for path in [Path(parent, name) for name in files] if files or folders_ else [Path(parent)]:
                yield from _member(folder, path)
    yield bytes(2 * tarfile.BLOCKSIZE)


def _member(folder: Path, path: Path) -> Iterator[bytes]:
    status, name = path.stat(), str(path.relative_to(folder.parent))
    yield tar_header(name, None if path.is_dir() else status.st_size, status.st_mtime_ns)
    if not path.is_dir():
        yield from read_file(path)
        yield bytes(-status.st_size % tarfile.BLOCKSIZE)
