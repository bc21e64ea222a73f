"""What people are told of a request for deletion: what an approver must see, and what has become of it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from attrs import evolve

from gumleaf import policy
from gumleaf.aip import rewriting
from gumleaf.aip.earlier_values import EarlierValues
from gumleaf.aip.reader import Reader
from gumleaf.base.problems import GumleafError
from gumleaf.base.streams import sha256
from gumleaf.base.text import count
from gumleaf.catalogue import containing, keeping, lookup, rights, special_files
from gumleaf.catalogue import deletions as catalogued
from gumleaf.curation.deletion_scope import names_of_what_quotes_it
from gumleaf.curation.keeping import bar_to_deleting
from gumleaf.model import ids
from gumleaf.model.actions import Action
from gumleaf.model.actors import Actor
from gumleaf.model.curation import LegalHold, term_of
from gumleaf.model.deletions import Deletion, DeletionOutcome, DeletionResult
from gumleaf.model.results import Table
from gumleaf.policy import Principal, second_person
from gumleaf.preservation.stored_curation import catalogue_if_unread
from gumleaf.repository import Repository

BEYOND_THEM = (
    "This request also covers assets that you are no archivist of. An archivist of all these assets must decide."
)
_MAX_NAMED = 10
_OPEN_FIRST: tuple[DeletionOutcome, ...] = ("requested", "pending", "deleted", "cancelled")
_SHARED = {"reason", "requested_by", "requested_at", "decided_by", "decided_at"}


def listed(repository: Repository, actor: Actor, *, only_open: bool = False) -> Table[DeletionResult]:
    """As far as they are about what this person is staff of."""
    requests: dict[str, list[Deletion]] = defaultdict(list)
    with repository.catalogue.reading() as connection:
        managed = catalogued.managed_requests(connection, policy.visible(Principal.of(actor, repository.settings)))
        found = [(one, report) for one, report in catalogued.listed(connection) if one.request_id in managed]
    is_open = {one.request for one, report in found if catalogued.outcome_of(one, report) in _OPEN_FIRST[:2]}
    for one, _ in found:
        if one.request in is_open or not only_open:
            requests[one.request].append(one)
    return Table(of(repository, actor, parts) for parts in requests.values())


def of(repository: Repository, actor: Actor, parts: Sequence[Deletion]) -> DeletionResult:
    who, first = Principal.of(actor, repository.settings), parts[0]
    reports = [_report(repository, one) for one in parts]
    outcomes = set(map(catalogued.outcome_of, parts, reports))
    erased = [name for name in reports[0].get("erased", []) if all(name in one.get("erased", []) for one in reports)]
    result = DeletionResult(
        request_id=first.request,
        outcome=next(one for one in _OPEN_FIRST if one in outcomes),
        external_id=first.external_id,
        external_ids=[one.external_id for one in parts],
        scope=first.scope,
        file_count=sum(one.files for one in parts),
        erased_field=first.field,
        erased=erased,
        pending=list(dict.fromkeys(line for one in reports for line in one.get("pending", []))),
        out_of_reach=list(dict.fromkeys(line for one in reports for line in one.get("out_of_reach", []))),
        **first.model_dump(include=_SHARED),
    )
    if not (open_ := [one for one in parts if one.state == "requested"]):
        return result
    files, values, closed, inside = list[str](), list[str](), list[str](), list[str]()
    ended_holds = set[LegalHold]()
    for part in open_:
        catalogue_if_unread(repository, part.asset_id)  # Also where an earlier gumleaf knew none of its copies.
        with repository.catalogue.reading() as connection:
            paths = catalogued.paths_of(connection, part)
            holders = containing.of(connection, part.asset_id, part.digests)
            ended_holds.update(keeping.ended_on(connection, part.asset_id))
        prefix = f"{part.external_id}: " * (part.parts > 1)
        files += (prefix + one for one in paths)
        inside += (f"{prefix}{one} has a copy inside, and stays unless you delete it too." for one in holders)
        values += (prefix + one for one in _values(repository, part))
        files += (prefix + one for one in _descriptions(repository, part))
        files += (prefix + one for one in _special_files(repository, part))
        closed += (prefix + one for one in _restrictions(repository, who, part, paths))
    seen = sha256(f"{line}\n".encode() for line in closed)[:12]
    result = evolve(result, files=files, values=values, restrictions=closed, seen=seen)
    result = evolve(result, out_of_reach=[*result.out_of_reach, *inside])
    if len(parts) < first.parts and not policy.is_staff(who):
        return evolve(result, cannot_approve=BEYOND_THEM)
    obstacle = same_person(repository, actor, first) or bar_to_deleting(repository, actor, ended_holds)
    return evolve(result, cannot_approve=obstacle, may_cancel=True)


def _report(repository: Repository, part: Deletion) -> catalogued.Report:
    with repository.catalogue.reading() as connection:
        known = catalogued.listed(connection, part.asset_id)
    return next((report for one, report in known if one.request_id == part.request_id), None) or {}


def pending_among(repository: Repository, parts: Sequence[Deletion]) -> list[Deletion]:
    return [one for one in parts if catalogued.outcome_of(one, _report(repository, one)) == "pending"]


def same_person(repository: Repository, actor: Actor, asked: Deletion) -> str:
    if not repository.settings.deletion.second_person:
        return ""
    if not asked.requester:
        return "Nobody can tell who asked for this, since Prefect started the run. Cancel it, and ask by name."
    if actor.is_known and actor.person == asked.requester:
        return "You asked for this yourself."
    return second_person.doubt(repository, actor, asked.requester, asked.requested_at)


def _reader(repository: Repository, part: Deletion) -> Reader | None:
    history = repository.find(locations := repository.locations(), part.asset_id)
    return Reader.unless_deleted(locations, history)


def _values(repository: Repository, part: Deletion) -> list[str]:
    try:
        reader = _reader(repository, part) if part.field or part.values else None
        return EarlierValues(reader, part).shown(rewriting.seen_by(part, reader.history)) if reader else []
    except GumleafError:
        return ["(They cannot be read just now.)"]


def _descriptions(repository: Repository, part: Deletion) -> list[str]:
    """The files that go with a field's earlier values."""
    try:
        reader = _reader(repository, part) if part.field and part.digests else None
        return names_of_what_quotes_it(reader, part) if reader else []
    except GumleafError:
        return [f"{count(len(part.digests), 'description')} kept as the depositor sent it, such as a METS"]


def _special_files(repository: Repository, part: Deletion) -> list[str]:
    """Also the links and the litter that go because they tell of what is deleted. Empty folders, if that is all."""
    if part.is_of_the_whole or part.field:
        return []
    with repository.catalogue.reading() as connection:
        if part.digests and not (part.litter or special_files.has_any(connection, part.asset_id)):
            return []
    try:
        if not (reader := _reader(repository, part)):
            return []
        found = (one for one in rewriting.covered(reader, part) if one.role != "content")
        named = {f"{one.path} ({one.special.kind if one.special else 'kept beside the content'})" for one in found}
        return sorted(named.union(() if part.digests else rewriting.empty_folders(reader, part)))
    except GumleafError:
        return ["Its links and litter that tell of any of these, which cannot be read just now"]


def _restrictions(repository: Repository, who: Principal, part: Deletion, paths: list[str]) -> Iterator[str]:
    if not repository.known_commits(part.asset_id):
        yield "The catalogue does not know this asset, and so cannot list its restrictions."
        return
    with repository.catalogue.reading() as connection:
        keeps = keeping.shown(connection, policy.visible(who), part.asset_id)
        covering = rights.ids_of_those_on(connection, part.asset_id, part.digests)
    yield from (f"{one.summary}, by {one.by}" for one in keeps)
    own = set(paths)
    for one in rights.shown(repository.catalogue, policy.visible(who), part.asset_id):
        lies_in_it = one.path in own or (one.path.endswith("/") and any(path.startswith(one.path) for path in paths))
        if part.is_of_the_whole or not one.path or lies_in_it or one.id in covering:
            place = one.path or ("The whole" if one.set_on == part.external_id else "A collection above it")
            term = f"from {one.since} " * bool(one.since) + term_of(one.until)
            yield f"{place} is {'hidden' if one.hides else 'restricted'} {term} ({one.reason})"


def elsewhere(repository: Repository, who: Principal, parts: Sequence[Deletion], holders: set[str]) -> Iterator[str]:
    """What a deletion does not reach. `holders` are other assets with the same bytes."""
    with repository.catalogue.reading() as connection:
        managed = lookup.among(connection, policy.visible(who), Action.MANAGE, map(ids.asset_id, holders))
    if known := sorted(one for one in holders if ids.asset_id(one) in managed):
        named = ", ".join(known[:_MAX_NAMED]) + ", and more" * (len(known) > _MAX_NAMED)
        yield f"Other assets have some of the same files, and keep them: {named}."
    if not policy.is_staff(who):
        yield "Assets that you are no archivist of were not looked at for the same files."
    if parts[0].field:
        yield (
            "The asset's files and its other fields may have the same words, and so may a METS that a lost version "
            "has left in the object's logs/."
        )
    elif not parts[0].is_of_the_whole:
        yield (
            "The asset's other files and its description may name or quote the file, and so may a manifest or a METS "
            "that is kept as the depositor sent it, or that a lost version has left in the object's logs/."
        )
    yield from (f"{one.name}: {remark}" for one in repository.backends for remark in one.copies_elsewhere())
    if repository.catalogue.is_postgres:
        yield "PostgreSQL may keep names and description in its free space and its write-ahead log."
    yield "Backups, snapshots, receipts, DIPs that were handed out, and the depositor's SIP are as they were."
