"""A sidecar's own turn in the inbox: it is compared with the digests of packages that have been loaded."""

from attrs import frozen

from gumleaf.auditlog import log
from gumleaf.base.problems import Code, Problem
from gumleaf.base.text import printable, size
from gumleaf.catalogue import disputes, events
from gumleaf.catalogue.disputes import Outcome
from gumleaf.ingest.inbox import producers, sidecars
from gumleaf.ingest.inbox.sidecars import Checksum
from gumleaf.ingest.request import Request
from gumleaf.model.log import LogEntry
from gumleaf.model.results import IngestOutcome, IngestResult
from gumleaf.preservation import repairs
from gumleaf.repository import Repository, asset_lock
from gumleaf.storage import ocfl

_CHOICE = "Reject this file to put it into quarantine. Accept it only to store it as an asset by itself."


@frozen
class Compared:
    outcome: IngestOutcome
    """A `duplicate` says nothing that is not on record now."""
    problems: list[Problem]
    matched: list[IngestResult]


def is_due(request: Request) -> bool:
    return request.is_from_an_inbox and not request.decision and sidecars.is_sidecar(request.path)


def compare(repository: Repository, request: Request) -> Compared:
    home, sender = repository.home, request.submitted_by
    expected = sidecars.names_in_the_inbox(producers.inbox_of(home, sender)) | sidecars.names_in_care(home, sender)
    matched, open_, rejected = list[IngestResult](), list[Problem](), list[Problem]()
    checksums = dict.fromkeys(sidecars.checksums_in(request.path))
    sidecars.note_algorithms(repository, filter(None, checksums))
    for checksum in checksums:
        if checksum is None:
            cause = (
                f"Not all of it can be read as names and checksums in UTF-8, or it is over {size(sidecars.MAX_BYTES)}"
            )
            open_.append(_unverified(request.name, f"{cause}."))
            continue
        loaded = [] if checksum.package in expected else sidecars.loaded(repository, sender, checksum)
        stored = [one for _, _, one in loaded if one.outcome != "rejected"]
        # Packages that were loaded after the sidecar had come have been compared with it. Of those before, it can be
        # about only the last of a name.
        since = [one for started, _, one in loaded if started > request.arrived]
        before = {one.sip: one for started, _, one in reversed(loaded) if started <= request.arrived}
        if fitting := next(
            (one for one in (*since, *before.values()) if one in stored and checksum.fits(one.sip_digests)), None
        ):
            _note_match(repository, checksum, fitting, stored)
            matched.append(fitting)
        elif loaded and loaded[0][2].outcome == "rejected" and loaded[0][1] >= request.arrived:
            package = loaded[0][2]
            first = package.problems[0]
            rejected.append(Problem(first.code, package.sip, f"This package was rejected: {first.message}"))
        else:
            open_.append(_without_a_match(repository, checksum, next(reversed(before.values()), None)))
    return Compared("held" if open_ else "rejected" if rejected else "duplicate", open_ + rejected, matched)


def _without_a_match(repository: Repository, checksum: Checksum, latest: IngestResult | None) -> Problem:
    """Where another sidecar has vouched for the latest package of the name, this one is for the next."""
    if latest is None or latest.outcome == "rejected" or _standing(repository, latest)[0] == "success":
        cause = "It waits for a package of this name, and is compared with that when it comes."
        return _unverified(printable(checksum.package), cause)
    stored = f"stored already as {latest.external_id}, version {latest.version}"
    if checksum.fits(latest.sip_digests) is None:
        cause = f"This is {stored}, and its {checksum.algorithms[0]} was not taken. Send it again to have it compared."
        return _unverified(latest.sip, cause)
    _note(repository, latest, "fail", f"came later, and does not match the package as it arrived: {checksum.value}")
    message = (
        f"This package is {stored}, but does not match the checksum that has come since. It may have been damaged on "
        f"its way. Ask the producer for the package again, or for the right checksum. {_CHOICE}"
    )
    return Problem(Code.CHECKSUM_MISMATCH, latest.sip, message)


def _note_match(repository: Repository, checksum: Checksum, fitting: IngestResult, stored: list[IngestResult]) -> None:
    """An earlier package of the same name may have been blamed for this very checksum."""
    for other in stored:
        outcome, detail = _standing(repository, other)
        if other is not fitting and outcome == "fail" and checksum.value in detail:
            _note(repository, other, "superseded", "that did not match fits a package of the same name that came later")
    _note(repository, fitting, "success", "matches the package as it arrived")


def _unverified(path: str, cause: str) -> Problem:
    return Problem(Code.CHECKSUM_UNVERIFIED, path, f"A checksum was compared with none. {cause} {_CHOICE}")


def _standing(repository: Repository, package: IngestResult) -> tuple[str, str]:
    with repository.catalogue.reading() as connection:
        return disputes.standing(connection, package)


def _note(repository: Repository, package: IngestResult, outcome: Outcome, finding: str) -> None:
    """In the asset's history and in the log. Storage has it too, so that a rebuild does not lose it."""
    assert package.asset_id
    detail, name = disputes.detail_of(package, finding), repairs.new_name()
    with repository.catalogue.lock(asset_lock(package.asset_id)):
        locations = repository.locations().require_all()
        history = repository.find(locations, package.asset_id)
        if history is None or history.is_deleted or _standing(repository, package) == (outcome, detail):
            return
        for backend in locations.up:
            locations.require_writable(backend)
            root = ocfl.object_root(package.asset_id)
            event = repairs.write_record(backend, root, name, disputes.TYPE, detail, outcome)
        with repository.catalogue.writing() as connection:
            events.add_events(connection, package.asset_id, [event], name)
    entry = LogEntry(type=disputes.TYPE, outcome=outcome, external_id=package.external_id, actor="inbox", detail=detail)
    log.record(repository, entry)
