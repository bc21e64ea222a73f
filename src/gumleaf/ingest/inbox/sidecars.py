"""Checksum files in the inbox, such as `a.zip.md5` and `MD5SUMS`, and the packages that they are about.

A package is compared with every sidecar that has come by the time it is loaded. A sidecar waits for its packages,
and is then compared with the digests that were taken of them, in `late_checksums.py`.
"""

import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from operator import methodcaller
from pathlib import Path

from attrs import field, frozen

from gumleaf.base import digests
from gumleaf.base.clock import from_ns
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, ContentError, Problem
from gumleaf.base.progress import Meter
from gumleaf.base.streams import chunks_of
from gumleaf.catalogue import ingests
from gumleaf.ingest.inbox import producers, tickets, uploads
from gumleaf.ingest.request import Request
from gumleaf.model import names
from gumleaf.model.claims import Claim
from gumleaf.model.results import IngestResult
from gumleaf.repository import Repository
from gumleaf.sip.checksums import lists
from gumleaf.sip.files import PackageFile

MAX_BYTES = 1_000_000
_USUAL_ALGORITHMS = ("md5", "sha1", "sha256", "sha512")
_SMALL_BYTES = 32 << 20
"""Up to this size, all the usual digests together take about a tenth of a second."""
_IN_USE = "algorithms of sidecars"


@frozen
class Checksum:
    package: str
    """Its name, perhaps without the extension."""
    algorithms: tuple[str, ...]
    """Several have digests of one length."""
    value: str

    def fits(self, taken: Mapping[str, str]) -> bool | None:
        """None if no digest of its algorithm was taken."""
        known = [name for name in self.algorithms if name in taken]
        return any(digests.agree(name, taken[name], self.value) for name in known) if known else None


@frozen
class Received:
    """What is known of a package as one file."""

    digests: dict[str, str] = field(factory=dict)
    verified: int = 0


@frozen
class Waiting:
    """In the inbox, or claimed or held from there."""

    path: Path
    arrived: datetime


def is_sidecar(path: Path) -> bool:
    return lists.is_named_like_a_list(path.name) and path.is_file() and not path.is_symlink()


def checksums_in(path: Path) -> list[Checksum | None]:
    """None stands for what cannot be read."""
    try:
        size = path.stat().st_size
        claims = list(lists.claims_in(PackageFile(path.name, size, 0, str(path), {}))) if size <= MAX_BYTES else []
    except OSError:  # It has just been claimed, or is another user's.
        claims = []
    subject = lists.subject_of(path.name)
    is_of_one = len({claim.spellings for claim in claims if claim}) == 1
    return [claim and _checksum(claim, subject if is_of_one else "") for claim in claims] or [None]


def _checksum(claim: Claim, subject: str) -> Checksum | None:
    written = names.tidy(claim.spellings[-1]) if claim.spellings else ""
    name, extension = names.basename(written), posixpath.splitext(subject)[1]
    if subject and (not name or names.CONTAINER_SUFFIX.search(subject) or (extension and name.endswith(extension))):
        name = subject  # The name in a sidecar is often one that the file had before.
    elif not (subject or names.CONTAINER_SUFFIX.search(name)):
        name = written  # A file within a folder is not the package of the same name.
    label, value = claim.checksums[0]
    algorithms = tuple(filter(None, [digests.algorithm(label)])) if label else lists.algorithms_of_length(value)
    return Checksum(names.nfc(name), algorithms, value) if name and algorithms else None


def names_of(package: str) -> set[str]:
    """Those that a sidecar may call it by."""
    name = names.nfc(package)
    if lists.is_named_like_a_list(name):
        return set()
    return {name, names.CONTAINER_SUFFIX.sub("", name), *([name.partition(".")[0]] if name.count(".") == 1 else [])}


def _in_care(home: Home, sender: str, matters: Callable[[str], bool]) -> Iterator[Waiting]:
    """One producer's checksums say nothing of another's packages."""
    for key in tickets.keys(home.claimed, home.held):
        sip = tickets.sip_in(home.claimed / key) or tickets.sip_in(home.held / key)
        if sip and matters(sip.name) and (found := tickets.find(home, key)) and found[1].submitted_by == sender:
            yield Waiting(sip, found[1].arrived)


def names_in_the_inbox(inbox: Path) -> set[str]:
    """Of the packages there, with those that are still being uploaded."""
    return {one for name in producers.names_in(inbox) for one in names_of(uploads.final_name(name))}


def names_in_care(home: Home, sender: str) -> set[str]:
    return {name for one in _in_care(home, sender, lambda _: True) for name in names_of(one.path.name)}


def is_about(sidecar: Path, packages: set[str]) -> bool:
    return any(one and one.package in packages for one in checksums_in(sidecar))


def loaded(repository: Repository, sender: str, checksum: Checksum) -> list[tuple[datetime, datetime, IngestResult]]:
    """The packages that it may be about and that the inbox is done with, the latest first, with start and end."""
    with repository.catalogue.reading() as connection:
        found = ingests.from_an_inbox(connection, sender, checksum.package)
    return [one for one in found if checksum.package in names_of(one[2].sip)]


def verify(repository: Repository, request: Request) -> Received:
    """Rejects a package from the inbox that does not match its sidecars."""
    if not request.is_from_an_inbox or not request.path.is_file():
        return Received()
    own, others = names_of(request.path.name), list(_waiting(repository.home, request.submitted_by, request.path))
    # Of sidecars with one name, only the nearest in time can be meant.
    by_distance = sorted(others, key=lambda one: abs(one.arrived - request.arrived), reverse=True)
    nearest = {one.path.name: one for one in by_distance if is_sidecar(one.path)}
    stated = [
        (sidecar, checksum)
        for sidecar in nearest.values()
        for checksum in checksums_in(sidecar.path)
        if checksum and checksum.package in own
    ]
    algorithms = _foreseen(repository, request.path) | {name for _, one in stated for name in one.algorithms}
    taken = _digests_of(request.path, algorithms) if algorithms else {}
    if wrong := [
        _mismatch(request.name, sidecar.path.name, checksum, taken)
        for sidecar, checksum in stated
        if not checksum.fits(taken) and not _is_anothers(repository, request, sidecar, checksum, others)
    ]:
        raise ContentError(wrong)
    return Received(taken, sum(bool(checksum.fits(taken)) for _, checksum in stated))


def _foreseen(repository: Repository, package: Path) -> set[str]:
    """A container is deleted once it is stored, so a sidecar that comes later can be compared only with these.

    Each would slow the ingest of a large package, so that gets only those which the producers are known to use.
    """
    return {*_in_use(repository), *(_USUAL_ALGORITHMS if package.stat().st_size <= _SMALL_BYTES else ())}


def _in_use(repository: Repository) -> set[str]:
    return set((repository.catalogue.fact(_IN_USE) or "").split())


def note_algorithms(repository: Repository, checksums: Iterable[Checksum]) -> None:
    """From now on they are taken of every package."""
    with repository.catalogue.lock(_IN_USE):
        known = _in_use(repository)
        if new := {one.algorithms[0] for one in checksums} - known:
            repository.catalogue.set_fact(_IN_USE, " ".join(sorted(known | new)))


def _digests_of(path: Path, algorithms: set[str]) -> dict[str, str]:
    """Side by side, so that all take about as long as the slowest."""
    hashes = {name: digests.new(name) for name in sorted(algorithms)}
    with path.open("rb") as file, ThreadPoolExecutor(len(hashes)) as threads:
        for chunk in Meter("Taking checksums", path.stat().st_size).counting(chunks_of(file)):
            list(threads.map(methodcaller("update", chunk), hashes.values()))
    return {name: digest.hexdigest() for name, digest in hashes.items()}


def _waiting(home: Home, sender: str, package: Path) -> Iterator[Waiting]:
    """Other packages that may go by its name, and the sidecars that may be about it."""
    own, inbox = names_of(package.name), producers.inbox_of(home, sender)

    def matters(name: str) -> bool:
        return lists.is_named_like_a_list(name) or not own.isdisjoint(names_of(name))

    for name in filter(matters, producers.names_in(inbox)):
        with suppress(OSError):  # It has just been claimed, and so is among the next.
            if not uploads.is_unfinished(name) and _may_cover(name, own):
                yield Waiting(inbox / name, from_ns((inbox / name).lstat().st_ctime_ns))
    yield from (one for one in _in_care(home, sender, matters) if one.path != package)


def _may_cover(name: str, own: set[str]) -> bool:
    """Spares each package the reading of thousands of sidecars that are named after other containers."""
    subject = names.nfc(lists.subject_of(name))
    return subject in own or not names.CONTAINER_SUFFIX.search(subject)


def _is_anothers(
    repository: Repository, request: Request, sidecar: Waiting, checksum: Checksum, others: list[Waiting]
) -> bool:
    """A producer may send one name again and again, each time with its sidecar."""
    rivals = [(one.path.name, one.arrived) for one in others if checksum.package in names_of(one.path.name)]
    rivals += [
        (one.sip, at)
        for at, _, one in loaded(repository, request.submitted_by, checksum)
        if checksum.fits(one.sip_digests)
    ]
    distance = abs(request.arrived - sidecar.arrived)
    return any(name != request.name or abs(at - sidecar.arrived) < distance for name, at in rivals)


def _mismatch(package: str, sidecar: str, checksum: Checksum, taken: Mapping[str, str]) -> Problem:
    algorithm = checksum.algorithms[0]
    message = (
        f"The {algorithm} is {taken[algorithm]}, not {checksum.value}, which the depositor gives in {sidecar}. "
        "The package may be damaged. Send it again, with its checksum file."
    )
    return Problem(Code.CHECKSUM_MISMATCH, package, message)
