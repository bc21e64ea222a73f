"""Makes the preservation copies of one asset, for an edit to store."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

from attrs import field, frozen

from gumleaf.aip import findings, ranged
from gumleaf.aip.reader import Reader
from gumleaf.base.problems import Code, Damage, Problem, UsageError, fault, unknown
from gumleaf.base.progress import Meter
from gumleaf.base.space import require_space
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.base.streams import overlapped, write_afresh
from gumleaf.catalogue import deletions, file_listing, scans
from gumleaf.catalogue.scope import Scope
from gumleaf.model import names
from gumleaf.model.edits import Revision
from gumleaf.model.files import Derivation, FileRecord
from gumleaf.model.findings import extension_of
from gumleaf.parsers import media, pool
from gumleaf.parsers.converters import images, office, sound, video
from gumleaf.pronom import registry
from gumleaf.repository import Repository

TargetName = Literal["tiff", "flac", "wav", "ffv1", "pdf"]
_TIMES_A_CHECK = 30
"""Converting may take this many times `parsers.max_seconds`."""


class Target(NamedTuple):
    name: TargetName
    extension: str
    write: Callable[[str, str, str], str]
    compare: Callable[[str, str], tuple[bool, str]]


_TARGETS = (
    Target("tiff", ".tif", images.write, images.compare),
    Target("flac", ".flac", sound.write, sound.compare),
    Target("wav", ".wav", sound.write, sound.compare),
    Target("ffv1", ".mkv", video.write, video.compare),
    Target("pdf", ".pdf", office.write, office.compare),
)


def target_named(given: str) -> Target:
    """Also by its extension. Raises if this machine lacks what it takes."""
    name = given.strip().lower().removeprefix(".")
    if (target := next((one for one in _TARGETS if name in (one.name, one.extension[1:])), None)) is None:
        raise UsageError(f"{given!r} is none of {', '.join(one.name for one in _TARGETS)}.")
    if target.name in ("flac", "wav", "ffv1") and not media.is_installed():
        raise fault(Code.NOT_CONVERTED, "Converting sound and video takes gumleaf's extra `media`. Install it.")
    if target.name == "pdf" and not office.program():
        raise fault(Code.NOT_CONVERTED, "Converting to PDF takes LibreOffice. Install it, so that `soffice` is found.")
    return target


def selected(repository: Repository, scope: Scope, ids: Sequence[str], pattern: str) -> list[str]:
    """The asset ids of those that have a file of this format: among these assets and collections, or among all."""
    if not registry.ids_asked_for(pattern):
        advice = "Give an extension such as png, a PRONOM id such as fmt/11, or a MIME pattern such as image/*."
        raise UsageError(f"{pattern!r} matches no format. {advice}")
    filters = [file_listing.Filters(id, pattern) for id in ids] or [file_listing.Filters(None, pattern)]
    extensions = registry.extensions_asked_for(pattern)
    found = (file_listing.assets_with(repository.catalogue, scope, one, extensions) for one in filters)
    return list(dict.fromkeys(chain(*found)))


@frozen(repr=False)
class Copies:
    external_id: str
    of: Revision
    places: dict[str, str] = field(factory=dict)
    """For each path in the asset, where the copy lies."""
    derivations: dict[str, Derivation] = field(factory=dict)
    failures: Spool[Problem] = field(factory=Spool)


def copies_for(repository: Repository, asset_id: str, pattern: str, target: Target, folder: Path, work: Path) -> Copies:
    """Of each such file in the latest version that has none yet, or one that was not compared in full.

    The copies go into `folder`. The helpers lie in `work`, which outlasts that, so they serve the next asset too.
    """
    history = repository.find(locations := repository.locations(), asset_id)
    if history is None or history.is_deleted:
        raise unknown("The asset has been deleted meanwhile.")
    reader, copies = Reader(locations, history), Copies(history.external_id, Revision(*history.head.place))
    wanted = Spool(_wanted(repository, reader, pattern, target, copies.failures))
    meter = Meter("Converting", len(wanted))

    def jobs() -> Iterator[Callable[[], tuple[FileRecord, Path, Derivation | str]]]:
        for number, (file, fetch) in enumerate(ranged.fetches(reader, history.head, wanted)):
            require_space(folder, file.size)
            source = folder / f"{number}{extension_of(file.path)}"
            try:
                fetch(partial(write_afresh, source))
            except Damage:
                copies.failures.append(_failure(file, "no stored copy of it is whole"))
            else:
                yield partial(
                    _converted, repository, file, source, folder / f"copy-{number}{target.extension}", target, work
                )

    for file, copy, result in overlapped(jobs(), pool.WORKERS):
        if isinstance(result, Derivation):
            copies.places[path := file.path + target.extension], copies.derivations[path] = str(copy), result
        else:
            copies.failures.append(_failure(file, result))
        meter.add(1)
    return copies


def _wanted(
    repository: Repository, reader: Reader, pattern: str, target: Target, failures: Spool[Problem]
) -> Iterator[FileRecord]:
    with repository.catalogue.reading() as connection:
        requests = deletions.withdrawing(connection, reader.history.asset_id)
        infected = scans.infected_among(connection, reader.history.asset_id)
    listing = Spool(file for file in findings.current_files(reader) if file.role == "content")
    by_path = DiskDict((names.nfc(file.path), file) for file in listing)
    puids, extensions = registry.ids_asked_for(pattern), tuple(registry.extensions_asked_for(pattern))
    promised = registry.ids_promised_by(extensions)
    for file in listing:
        puid = file.format.puid if file.format else ""
        is_only_named_so = puid not in promised and file.path.lower().endswith(extensions)
        if file.made_from or not (puid in puids or is_only_named_so):
            continue
        there = by_path.get(path := names.nfc(file.path + target.extension))
        earlier = there.derived_from if there else None
        if (there and file.identity in there.made_from and (not earlier or earlier.metadata_compared)) or any(
            r.covers(file.path, file.sha256, file.size) for r in requests
        ):
            continue
        if there and not earlier:
            failures.append(_failure(file, f"{there.path} is another file, and would be replaced"))
        elif len(names.basename(path).encode()) > names.MAX_NAME_BYTES:
            failures.append(_failure(file, "the name of its copy would be too long"))
        elif file.sha256 in infected:
            failures.append(_failure(file, "it is infected"))
        elif file.validation and file.validation.validity in ("damaged", "encrypted"):
            failures.append(_failure(file, f"it is {file.validation.validity}"))
        elif not puid:
            failures.append(_failure(file, "its format could not be identified"))
        elif file.format and puid not in puids:
            failures.append(_failure(file, f"despite its name, it is {file.format.label}"))
        else:
            yield file


def _converted(
    repository: Repository, file: FileRecord, source: Path, copy: Path, target: Target, work: Path
) -> tuple[FileRecord, Path, Derivation | str]:
    allowance = pool.Allowance.for_a_file(repository.settings.parsers, file.size, _TIMES_A_CHECK)
    try:
        tool = pool.run(target.write, allowance, source, copy, target.name, folder=work)
        is_lossless, note = pool.run(target.compare, allowance, source, copy, folder=work)
        return file, copy, Derivation(file.path, file.sha256, tool, is_lossless, note, metadata_compared=True)
    except pool.ParserFailed as failure:
        copy.unlink(missing_ok=True)
        return file, copy, str(failure).replace(str(source), "the file").replace(str(copy), "the copy")
    finally:
        source.unlink()


def _failure(file: FileRecord, cause: str) -> Problem:
    return Problem(Code.NOT_CONVERTED, file.path, f"No copy was stored: {cause.rstrip('.')}.")
