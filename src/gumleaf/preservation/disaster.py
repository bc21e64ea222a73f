"""The steps of a recovery, in their order. Three things only a person can know, and so they must be said.

An empty folder may be a disk that is not mounted, a copied home may be a drill, and something newer than a late
location may be left elsewhere.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from attrs import evolve, frozen
from pydantic import SecretStr

from gumleaf.base.home import Home
from gumleaf.base.problems import Code, GumleafError, Problem, SystemFault, UsageError
from gumleaf.base.settings import CatalogueSettings, Settings
from gumleaf.catalogue import logged_commits, sqlite_file
from gumleaf.catalogue.database import sqlite_path
from gumleaf.model import outcomes
from gumleaf.model.log import LogVerification
from gumleaf.model.recoveries import RecoveryResult
from gumleaf.model.results import AuditResult, RebuildResult
from gumleaf.preservation import late_notes, promoting
from gumleaf.repository import Repository
from gumleaf.storage import locations, log_batches, markers
from gumleaf.storage.backend import Backend

_COPIED = (
    "This still serves the archive where it was before. If this home is the real archive now, add `--relocate`. "
    "For a drill, take it out of the settings."
)
_EMPTY = (
    "The archive is not there. Mount it, or if it is a new disk or bucket, add `--replaced {}`. "
    "If it is gone for good, take it out of storage.locations."
)
_COLD = "A recovery asks for no cold files, since that can cost much. `gumleaf recall {}` does."
_NO_PRIMARY = (
    "No location could be made the primary, so nothing can be stored yet. Mend what they lack and recover again, "
    "or do without it by `gumleaf promote LOCATION --force`."
)
_ONLY_LATE = (
    "No newer copy is here, so what was restricted or deleted since would be open again. If there is one, mount it. "
    "If there is none, add `--from-late`."
)
_FROM_LATE = "Keep readers and the public site away until you have made later restrictions and deletions again."
_OTHER_LOG = (
    "Parts of this location's log differed from the archive's, and were set aside here. If it was away while you "
    "restored a backup, read them: they list changes, such as restrictions and holds, that you must make again."
)
_ONLY_IN_THE_LOG = (
    "The log has changes up to {:%Y-%m-%d %H:%M} UTC that no location holds. They may be restrictions or holds. "
    "`gumleaf log` with this id lists them. Send or make them again."
)


@frozen
class Told:
    """What the operator has said, as `Archive.recover` explains it."""

    replaced: Sequence[str]
    relocate: bool
    from_late: bool


@frozen
class _Plan:
    relocates: bool
    to_adopt: list[Backend]
    gaps: list[Problem]
    """What the late locations may lack, if nothing newer is left."""


def recover(
    home: Home,
    settings: Settings,
    told: Told,
    rebuild: Callable[[], RebuildResult],
    audit_all: Callable[[], Sequence[AuditResult]],
    verify_log: Callable[[], LogVerification],
) -> RecoveryResult:
    """It changes nothing until it knows all that it must be told. Safe to interrupt and repeat."""
    set_aside = _set_a_damaged_catalogue_aside(home, settings, told)
    plan = _plan(repository := Repository(home, settings), told)
    if plan.relocates:
        locations.relocate(repository.backends, repository.catalogue)
    for backend in plan.to_adopt:
        promoting.adopt(repository, backend)
    before, kept_of_the_log = repository.locations(), _set_aside_from_the_log(repository)
    rebuilt = first = rebuild()
    replaced = [repository.backend_named(name) for name in told.replaced]
    # After the rebuild, since the catalogue tells what a location lacks.
    _see_to_a_primary(repository, [one for one in before.prompt if one not in replaced])
    audits = audit_all()
    refusals = _see_to_a_primary(repository, before.prompt)
    if rebuilt.problems:  # The audit may have mended what could not be read.
        rebuilt = rebuild()
    after, log = repository.locations(), verify_log()
    unmended = [one for one in audits if one.outcome in ("damaged", "unchecked", "waiting")]
    lost = _only_in_the_log(repository)
    said = {(audit.external_id, one.message) for audit in unmended for one in audit.problems}
    unread = (one for one in rebuilt.problems if (one.path, one.message) not in said)
    problems = list(dict.fromkeys([*unread, *log.problems, *lost, *refusals]))
    has_losses = any(map(_is_beyond_mending, unmended)) or (lost and not unmended)
    is_damaged = not refusals and (log.outcome == "damaged" or has_losses)
    newly_set_aside = sorted({folder for folder, _ in _set_aside_from_the_log(repository) - kept_of_the_log})
    adopted = [one.name for one in plan.to_adopt]
    return RecoveryResult(
        outcome="damaged" if is_damaged else "incomplete" if unmended or problems else "recovered",
        set_aside=set_aside,
        relocated=plan.relocates,
        adopted=adopted,
        promoted=after.primary.name if after.has_primary and not before.has_primary else None,
        assets=rebuilt.assets,
        filled=sum(_has_filled(one, adopted) for one in audits),
        repaired=sum(outcomes.of_an_audit(one) == "repaired" for one in audits if one.asset_id),
        log_entries=log.entries,
        unmended=unmended,
        problems=problems,
        warnings=[
            *dict.fromkeys([*first.warnings, *rebuilt.warnings]),
            *(evolve(one, message=f"{one.message} {_FROM_LATE}") for one in plan.gaps),
            *(Problem(Code.COPY_CONFLICT, folder, _OTHER_LOG) for folder in newly_set_aside),
        ],
    )


def _set_a_damaged_catalogue_aside(home: Home, settings: Settings, told: Told) -> str | None:
    """Only if the recovery can go on, which it finds out with an empty one. Returns where it lies now."""
    if not ((file := sqlite_path(settings.catalogue, home)) and sqlite_file.is_damaged(file)):
        return None
    with TemporaryDirectory() as folder:
        empty = CatalogueSettings(url=SecretStr(f"sqlite:///{Path(folder, file.name)}"))
        _plan(Repository(home, settings.model_copy(update={"catalogue": empty})), told)
    return str(sqlite_file.set_aside(file))


def _plan(repository: Repository, told: Told) -> _Plan:
    """It writes nothing. Raises with all that stands in the way."""
    replaced, found = [repository.backend_named(name) for name in told.replaced], repository.locations().with_late
    if not (found.up or found.left_behind):
        raise SystemFault([locations.NO_ARCHIVE, *found.away, *found.down])
    new = [one for one in dict.fromkeys(replaced) if not markers.read(one)]
    if full := [one.name for one in new if locations.holds_something(one)]:
        raise UsageError(
            f"{full[0]} is not empty. If it is this archive's, and has only lost its marker, `gumleaf adopt` it."
        )
    explained = {one.name for one in new} | {one.path for one in found.left_behind}
    silent = [one for one in (*found.down, *found.away) if one.path not in explained]
    if strange := [one for one in silent if one.path in {backend.name for backend in replaced}]:
        raise UsageError(f"{strange[0].path} is not empty. {strange[0].message}")
    in_the_way = [] if told.relocate else [evolve(one, message=_COPIED) for one in found.left_behind]
    # Also one that the archive has never used, which may be an old disk that is to be mounted at a new path.
    unknown = (one.name for one in repository.backends if one not in found.up and one.name not in explained)
    empty = [name for name in unknown if _is_empty(repository, name)]
    in_the_way += (Problem(Code.STORAGE_UNAVAILABLE, name, _EMPTY.format(name)) for name in empty)
    # An outage of a late location stops nothing.
    in_the_way += (one for one in silent if one in found.down and one.path not in empty)
    gaps = late_notes.if_nothing_newer_is_left(repository, found)
    in_the_way += [] if told.from_late else [evolve(one, message=f"{one.message} {_ONLY_LATE}") for one in gaps]
    if in_the_way:
        raise SystemFault(in_the_way)
    return _Plan(bool(found.left_behind), new, gaps)


def _is_empty(repository: Repository, location: str) -> bool:
    """False if it does not answer."""
    try:
        return not (markers.read(backend := repository.backend_named(location)) or locations.holds_something(backend))
    except (SystemFault, UsageError):
        return False


def _see_to_a_primary(repository: Repository, candidates: Sequence[Backend]) -> list[Problem]:
    """If there is none, the first that lacks nothing becomes it. Returns why none could."""
    if repository.locations().has_primary:
        return []
    refusals: list[Problem] = []
    for backend in candidates:
        try:
            promoting.make_primary(repository, backend)
        except GumleafError as refusal:
            refusals += refusal.problems
        else:
            return []
    cold = (Problem(Code.COPY_COLD, name, _COLD.format(name)) for name in sorted(repository.cold_names))
    return [*refusals, Problem(Code.STORAGE_UNAVAILABLE, "", _NO_PRIMARY), *cold]


def _set_aside_from_the_log(repository: Repository) -> set[tuple[str, str]]:
    """Each file's folder and name."""
    folder, found = log_batches.SET_ASIDE, set[tuple[str, str]]()
    for backend in repository.locations().with_late.up:
        with suppress(SystemFault):  # The audit reports an outage.
            found.update((f"{backend.name}/{folder}", name) for name in backend.names(folder))
    return found


def _only_in_the_log(repository: Repository) -> list[Problem]:
    with repository.catalogue.reading() as connection:
        lost = logged_commits.beyond_the_catalogue(connection)
        return [Problem(Code.COPY_MISSING, external_id, _ONLY_IN_THE_LOG.format(at)) for external_id, at in lost]


def _is_beyond_mending(audit: AuditResult) -> bool:
    """Not if a cold copy can still fill the others."""
    return audit.outcome == "damaged" and "cold" not in audit.copies.values()


def _has_filled(audit: AuditResult, adopted: Sequence[str]) -> bool:
    """A late location only catches up, of which an audit says no more than that its copy is sound."""
    is_in_a_new_one = any(audit.copies.get(name) in ("good", "repaired", "cold") for name in adopted)
    return is_in_a_new_one or outcomes.of_an_audit(audit) == outcomes.FILLED
