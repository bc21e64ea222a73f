"""A delivery's files, on a disk or in S3. Of one in S3, only the item that is being loaded is downloaded."""

import filecmp
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from gumleaf.base import durable
from gumleaf.base.problems import Code, fault
from gumleaf.base.progress import Meter
from gumleaf.base.space import require_space
from gumleaf.base.streams import read_file, write_file
from gumleaf.containers import open_container, stand_ins
from gumleaf.ingest.batch.reconciling import Delivery, reconcile
from gumleaf.model import names, paths
from gumleaf.model.exports import MANIFEST
from gumleaf.repository import Repository
from gumleaf.sip.extract import checked_members


def reconciled(repository: Repository, folder: str, sheet: str | None, receipt: Path | None, work: Path) -> Delivery:
    """The delivery's `folder` is then on this machine. For one in S3 it is an outline, whose items have no bytes."""
    top, fill, table = Path(folder), None, Path(sheet) if sheet else None
    if paths.is_in_s3(folder):
        (remote := repository.remote(folder)).outline_in(top := work / "delivery" / paths.file_name_for(folder))
        fill = partial(remote.fill, top)
    if sheet and fill and sheet.startswith(f"{folder.rstrip('/')}/"):
        if (table := top / sheet.removeprefix(f"{folder.rstrip('/')}/")).is_file():
            fill(table, None)
    elif sheet and paths.is_in_s3(sheet):
        repository.remote(sheet).copy_to(table := work / paths.file_name_for(sheet))
    return reconcile(top, table, receipt, fill or (lambda _path, _length: None), repository.settings)


def is_packed(folder: str) -> bool:
    return not paths.is_in_s3(folder) and os.path.isfile(folder) and bool(names.CONTAINER_SUFFIX.search(folder))


def unpacked(repository: Repository, package: Path, into: Path) -> Path:
    """The folder of a delivery that has come as a zip, tar or 7z. A folder of the package's name only wraps it."""
    durable.remove(into)
    (top := into / (stem := names.CONTAINER_SUFFIX.sub("", package.name) or "delivery")).mkdir(parents=True)
    container, meter = open_container(package, repository.settings), Meter("Unpacking", None)
    require_space(into, container.survey() or package.stat().st_size)
    for path, member in checked_members(container, repository.settings.limits):
        (target := top / names.raw(path)).parent.mkdir(parents=True, exist_ok=True)
        if member.type == "folder":
            target.mkdir(exist_ok=True)
        elif member.type in ("link", "other"):
            stand_ins.make(target, member)
        else:
            chunks = read_file(top / names.raw(member.target)) if member.target else member.read()
            write_file(target, meter.counting(chunks))
            os.utime(target, ns=(member.mtime_ns, member.mtime_ns))
    # The job outlasts a restart of the machine, and must not go on with files that have lost their bytes.
    durable.sync_its_disk(into)
    kept = [one for one in top.iterdir() if not names.is_litter(one.name)]
    is_wrapped = len(kept) == 1 and kept[0].is_dir() and (kept[0].name == stem or (kept[0] / MANIFEST).exists())
    return kept[0] if is_wrapped else top


def its_own_sheet(folder: Path, sheet: str) -> str:
    """A delivery may hold the sheet that has come beside it."""
    own = folder / os.path.basename(sheet)
    return str(own) if own.is_file() and os.path.isfile(sheet) and filecmp.cmp(own, sheet, shallow=False) else sheet


def stamp(path: Path) -> str:
    """Of the names, sizes and dates of its files. It is the same on every machine that sees them."""
    total = 0
    below = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
    for file in below if path.is_dir() else [str(path)]:
        with suppress(OSError):
            status = os.lstat(file)
            said = ascii((os.path.relpath(file, path), status.st_size, status.st_mtime_ns))
            total ^= int.from_bytes(hashlib.sha256(said.encode()).digest())
    return f"{total:x}"


@contextmanager
def at_hand(repository: Repository, place: str, planned_stamp: str) -> Iterator[Path]:
    """An item's file or folder, as it was when the delivery was reconciled."""
    if not paths.is_in_s3(place):
        yield _unchanged(Path(place), planned_stamp)
        return
    with repository.scratch_folder() as folder:
        repository.remote(place).copy_to(copy := folder / paths.file_name_for(place))
        yield _unchanged(copy, planned_stamp)


def _unchanged(path: Path, planned_stamp: str) -> Path:
    if not os.path.lexists(path) or stamp(path) != planned_stamp:
        message = "This has changed since the batch began, or this machine does not see it. Run the batch again."
        raise fault(Code.SIP_CHANGED, message, path.name)
    return path
