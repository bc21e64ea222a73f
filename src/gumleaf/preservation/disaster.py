"""The steps of a recovery, in their order. Two things only a person can know, and so they must be said.

An empty folder may be a disk that is not mounted, and a copied home may be a drill.
"""

from collections import Counter
from collections.abc import Callable, Sequence

from attrs import evolve

from gumleaf.base.problems import Code, GumleafError, Problem, SystemFault, UsageError
from gumleaf.catalogue import logged_commits
from gumleaf.model import outcomes
from gumleaf.model.log import LogVerification
from gumleaf.model.recoveries import RecoveryResult
from gumleaf.model.results import AuditResult, RebuildResult
from gumleaf.preservation import rebuild as rebuilding
from gumleaf.preservation.reconciling import NO_ARCHIVE
from gumleaf.repository import Repository
from gumleaf.storage import late_note, locations, markers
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


def recover(
    repository: Repository,
    replaced: Sequence[Backend],
    rebuild: Callable[[], RebuildResult],
    audit_all: Callable[[], Sequence[AuditResult]],
    verify_log: Callable[[], LogVerification],
    *,
    may_relocate: bool,
) -> RecoveryResult:
    """It changes nothing until it knows all that it must be told. Safe to interrupt and repeat."""
    has_a_witness = locations.has_known_a_primary(repository.catalogue)
    must_relocate, new = _what_is_needed(repository, replaced, may_relocate)
    if must_relocate:
        locations.relocate(repository.backends, repository.catalogue)
    for backend in new:
        rebuilding.adopt(repository, backend)
    before, rebuilt = repository.locations().with_late, rebuild()
    survivors = [one for one in before.prompt if one not in replaced]
    _see_to_a_primary(repository, survivors)  # After the rebuild, since the catalogue tells what a location lacks.
    audits = audit_all()
    refusals = _see_to_a_primary(repository, before.prompt)
    if rebuilt.problems:  # The audit may have mended what could not be read.
        rebuilt = rebuild()
    after, log = repository.locations(), verify_log()
    unmended = [one for one in audits if one.outcome in ("damaged", "unchecked", "waiting")]
    lost = _only_in_the_log(repository)
    problems = list(dict.fromkeys([*rebuilt.problems, *log.problems, *lost, *refusals]))
    has_losses = any(map(_is_beyond_mending, unmended)) or (lost and not unmended)
    is_damaged = not refusals and (log.outcome == "damaged" or has_losses)
    relies_on_late = before.late_up if not (survivors and (has_a_witness or before.has_primary)) else ()
    counts = Counter(outcomes.of_an_audit(one) for one in audits if one.asset_id)
    return RecoveryResult(
        outcome="damaged" if is_damaged else "incomplete" if unmended or problems else "recovered",
        relocated=must_relocate,
        adopted=[one.name for one in new],
        promoted=after.primary.name if after.has_primary and not before.has_primary else None,
        assets=rebuilt.assets,
        filled=counts[outcomes.FILLED],
        repaired=counts["repaired"],
        log_entries=log.entries,
        unmended=unmended,
        problems=problems,
        warnings=[one for backend in relies_on_late for one in _what_it_may_lack(backend)],
    )


def _what_is_needed(
    repository: Repository, replaced: Sequence[Backend], may_relocate: bool
) -> tuple[bool, list[Backend]]:
    """Whether to relocate, and which locations to adopt. Raises with all that stands in the way."""
    found = repository.locations().with_late
    silent = {one.path: one for one in (*found.down, *found.away)}
    copied = [one for one in (*found.shared.values(), *silent.values()) if one.code == Code.ARCHIVE_COPIED]
    if not (found.up or copied):
        raise SystemFault([NO_ARCHIVE, *found.away, *found.down])
    new = [one for one in dict.fromkeys(replaced) if not markers.read(one)]
    if full := [one.name for one in new if locations.holds_something(one)]:
        raise UsageError(
            f"{full[0]} is not empty. If it is this archive's, and has only lost its marker, `gumleaf adopt` it."
        )
    if strange := [one.name for one in replaced if one not in (*new, *found.up) and silent[one.name] not in copied]:
        raise UsageError(f"{strange[0]} is not empty. {silent[strange[0]].message}")
    unexplained = [one for one in found.down if one.path not in {backend.name for backend in new}]
    in_the_way = [] if may_relocate else [evolve(one, message=_COPIED) for one in copied]
    if in_the_way := [*in_the_way, *_with_advice(repository, unexplained)]:
        raise SystemFault(in_the_way)
    return bool(copied), new


def _with_advice(repository: Repository, down: Sequence[Problem]) -> list[Problem]:
    """For each location that answers and is empty."""

    def is_empty(name: str) -> bool:
        try:
            return not (markers.read(backend := repository.backend_named(name)) or locations.holds_something(backend))
        except (SystemFault, UsageError):
            return False

    return [evolve(one, message=_EMPTY.format(one.path)) if is_empty(one.path) else one for one in down]


def _see_to_a_primary(repository: Repository, candidates: Sequence[Backend]) -> list[Problem]:
    """If there is none, the first that lacks nothing becomes it. Returns why none could."""
    if repository.locations().has_primary:
        return []
    refusals: list[Problem] = []
    for backend in candidates:
        try:
            rebuilding.promote(repository, backend)
        except GumleafError as refusal:
            refusals += refusal.problems
        else:
            return []
    cold = (Problem(Code.COPY_COLD, name, _COLD.format(name)) for name in sorted(repository.cold_names))
    return [*refusals, Problem(Code.STORAGE_UNAVAILABLE, "", _NO_PRIMARY), *cold]


def _only_in_the_log(repository: Repository) -> list[Problem]:
    message = "The log has a change of {:%Y-%m-%d %H:%M} UTC that no location holds. Send or make it again."
    with repository.catalogue.reading() as connection:
        lost = logged_commits.beyond_the_catalogue(connection)
        return [Problem(Code.COPY_MISSING, external_id, message.format(at)) for external_id, at in lost]


def _is_beyond_mending(audit: AuditResult) -> bool:
    """Not if a cold copy can still fill the others."""
    return audit.outcome == "damaged" and "cold" not in audit.copies.values()


def _what_it_may_lack(late: Backend) -> list[Problem]:
    if not (until := late_note.whole_until(late)):
        return []
    message = f"It was filled late, and may lack what was stored after {until:%Y-%m-%d %H:%M} UTC."
    advice = (
        "If nothing else was left, later restrictions and deletions are lost too. Make them again before you serve."
    )
    return [Problem(Code.COPY_LATE, late.name, f"{message} {advice}")]
