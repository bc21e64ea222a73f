"""The audit of one asset, and of the storage roots, and what the catalogue learns from it."""

from contextlib import suppress
from itertools import islice

from gumleaf.aip.history import History
from gumleaf.aip.reader import Reader
from gumleaf.aip.salvage import Salvage, beyond_mending
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Damage, Problem, SystemFault, classify, first_of, isolated
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.base.text import count, printable
from gumleaf.catalogue import damage, deletions, events, holdings
from gumleaf.model.files import OWN_TAR, FileRecord
from gumleaf.model.records import FORMAT_VERSION
from gumleaf.model.results import AuditResult
from gumleaf.preservation import cataloguing, erasing, lost_files, recovery
from gumleaf.preservation.copy_check import CopyCheck, gravest
from gumleaf.repository import Repository
from gumleaf.storage import markers, ocfl, parity
from gumleaf.storage.backend import holds, put
from gumleaf.storage.locations import MARKERS_LOCK, Locations

_MAX_NAMED = 20


def audit(
    repository: Repository, locations: Locations, asset_id: str, since: int = 1, *, is_named: bool = False
) -> AuditResult:
    """Checks the commits from `since` on, and records the result. The caller holds the asset's lock.

    Only for an asset that someone has named does it ask again for cold files that have proved useless.
    """
    result = _audit(repository, locations, asset_id, since, is_named)
    if since > 1 and result.outcome == "repaired":  # Only a look at the whole can show that no damage is left.
        _audit(repository, locations, asset_id, 1, is_named)
    if any(problem.code == Code.COPY_REPAIRED for problem in result.problems):
        with isolated([]):  # A deletion may have waited for the files that are to stay.
            erasing.finish(repository, locations, asset_id)
    return result


def _audit(repository: Repository, locations: Locations, asset_id: str, since: int, is_named: bool) -> AuditResult:
    check = CopyCheck(repository, locations, asset_id, recalls_again=is_named)
    unsettled, history = list[Problem](), None
    with isolated(unsettled):
        recovery.settle(repository, locations, asset_id)
    try:
        if any(problem.code == Code.DELETION_PENDING for problem in unsettled):  # A repair would work against it.
            raise SystemFault(unsettled)
        if history := check.latest():
            check.run(history, since)
            touched: Spool[tuple[int, FileRecord]] = Spool()
            check.problems += _touched_files(repository, locations, history, check.beyond_mending, touched)
            is_final = since == 1 and not check.has_left_a_copy_unread
            lost_files.note_audited(repository, asset_id, touched, check.outcomes.values() if is_final else ())
            if since == 1 and gravest(check.outcomes.values()) in ("good", "repaired", "cold"):
                _catalogue_what_was_unreadable(repository, locations, history)
        elif not check.lost:
            check.report_all("unchecked", [Problem(Code.NOT_FOUND, "", "The asset has no committed version.")])
    except Damage as error:
        check.report_all("damaged", error.problems)
    except Exception as error:
        check.report_all("unchecked", classify(error).problems)
    if check.lost:
        check.report_all("damaged", check.lost.problems)
        with isolated(check.problems):
            cataloguing.keep_what_is_intact(repository, locations, check.lost)
            lost_files.note_lost_versions(repository, asset_id, check.lost)
    # An outage or damage that kept the asset from settling has been found again above.
    if unforeseen := [problem for problem in unsettled if problem.code == Code.SYSTEM_ERROR]:
        check.report_all("unchecked", unforeseen)
    with repository.catalogue.writing() as connection:
        external_id = holdings.external_id(connection, asset_id) or deletions.external_id(connection, asset_id)
        result = AuditResult(
            external_id=external_id,
            asset_id=asset_id,
            outcome=gravest(check.outcomes.values()),
            copies=check.outcomes,
            is_deleted=bool(history and history.is_deleted),
            bytes=check.bytes,
            cold_read=check.cold_read,
            cold_unread=check.cold_unread,
            problems=list(dict.fromkeys(check.problems)),
        )
        if any(path.endswith(parity.SUFFIX) for path in check.beyond_mending):
            holdings.record_lost_parity(connection, asset_id)
        for name in sorted(check.events.keys() - events.sources(connection, asset_id)):
            events.add_events(connection, asset_id, [check.events[name]], name)
        if since == 1 or result.outcome == "damaged":  # Part of an asset being good says nothing about the rest.
            left_out = locations.late - check.outcomes.keys()
            damage.record_audit(connection, result, now(), is_whole=since == 1, left_out=left_out)
    return result


def _touched_files(
    repository: Repository,
    locations: Locations,
    history: History,
    ruined: set[str],
    into: Spool[tuple[int, FileRecord]],
) -> list[Problem]:
    """Names the files in each tar that is beyond mending, for each version that has them. In the history too."""
    found: list[Problem] = []
    reader, damaged, searched = Reader(locations, history), DiskDict[None](), set[str]()
    by_version: dict[int, Spool[Problem]] = {}
    versions = [commit for commit in history.commits if commit.is_a_version] if ruined else []
    concerned = [c for c in versions if any(c.tar(tar).path in ruined for tar in (OWN_TAR, *history.earlier_tars(c)))]
    for commit in concerned:
        with isolated(found):
            places = Spool((commit.tar(file.tar).path, file) for file in reader.files(commit))
            new = Spool(file for tar, file in places if tar in ruined and tar not in searched)
            for file in Salvage.of(reader, commit, new).touched():
                damaged.add(f"{commit.tar(file.tar).path} {file.offset}", None)
            searched.update(tar for tar, _ in places)
            lost = Spool(file for tar, file in places if file.size and f"{tar} {file.offset}" in damaged)
            into.extend((commit.version, file) for file in lost)
            by_version[commit.version] = Spool(beyond_mending(commit.version, file) for file in lost)
    # An edited version is whole if the damage lies only in files that it no longer has.
    spared = {
        c.version for c in concerned if c.files[OWN_TAR].path not in ruined and by_version.get(c.version) == Spool()
    }
    latest, rest = history.head.version, "All others can be retrieved."
    if latest in spared or all(commit.version != latest for commit in concerned):
        rest = f"Version {latest}, the latest, is whole."
    for version, touched in by_version.items():
        if version in spared:
            continue
        named = ", ".join(problem.path for problem in islice(touched, _MAX_NAMED))
        said = f"Version {version}: damage that cannot be mended touches {count(len(touched), 'file')}"
        said += f": {named}{', and more' * (len(touched) > _MAX_NAMED)}." if touched else "."
        found += [Problem(Code.COPY_DAMAGED, "", f"{said} {rest}"), *first_of(touched)]
        with isolated(found), repository.catalogue.writing() as connection:
            damage.record_finding(connection, history.asset_id, printable(said))
    return found


def _catalogue_what_was_unreadable(repository: Repository, locations: Locations, history: History) -> None:
    """While the asset was damaged, it may have been catalogued without its title or its files."""
    with repository.catalogue.reading() as connection:
        was_damaged = damage.is_damaged(connection, history.asset_id)
        is_unconfirmed = events.has_unconfirmed(connection, history.asset_id)
    if was_damaged or is_unconfirmed:
        cataloguing.afresh(repository, locations, history)
    else:
        cataloguing.catch_up(repository, locations, history)


def audit_roots(repository: Repository, locations: Locations) -> AuditResult | None:
    """The few files that make a location an OCFL storage root, and this archive's. None if all is well."""
    problems, repair = [], repository.settings.audit.repair
    code, words = (Code.COPY_REPAIRED, " It was written again.") if repair else (Code.COPY_DAMAGED, "")
    for backend in locations.up:
        with suppress(SystemFault), repository.catalogue.lock(MARKERS_LOCK):  # The assets' results report an outage.
            as_opened = ocfl.ROOT_FILES | markers.files(locations.markers[backend.name])
            if all(holds(backend, key, data) for key, data in as_opened.items()):
                continue
            marker = markers.read(backend)  # It may have changed by right.
            if marker and marker.format_version < FORMAT_VERSION:  # It gets them all when it is marked as today's.
                continue
            for key, data in (ocfl.ROOT_FILES | (markers.files(marker) if marker else {})).items():
                if not holds(backend, key, data):
                    locations.require_writable(backend)
                    if repair:
                        put(backend, key, data)
                    problems.append(Problem(code, f"{backend.name}/{key}", f"This file was damaged or missing.{words}"))
    if not problems:
        return None
    return AuditResult(external_id=None, asset_id="", outcome="repaired" if repair else "damaged", problems=problems)
