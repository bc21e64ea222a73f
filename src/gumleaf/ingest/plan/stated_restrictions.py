"""The restrictions that a SIP states: in its METS, by its fields, or as an exported package."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from attrs import evolve

from gumleaf.aip.build import Aip
from gumleaf.aip.lineage import Lineage
from gumleaf.base.problems import Code, Damage, Problem, SystemFault
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.ingest.edits.clashes import description_of
from gumleaf.ingest.plan import moved_restrictions
from gumleaf.ingest.plan.model import Plan
from gumleaf.metadata import restrictions
from gumleaf.metadata.content import Content, PlacedMets
from gumleaf.model.curation import INFERRED, Curation, FileRestrictions, Restriction
from gumleaf.model.files import FileRecord
from gumleaf.preservation import stored_curation
from gumleaf.repository import Repository


def for_a_commit(repository: Repository, plan: Plan, known: Curation, aip: Aip) -> tuple[Spool[Restriction], int]:
    """All that it gets, and how many of those its SIP has added."""
    made = aip.record
    signed = (evolve(one, by=made.submitted_by, at=made.at) for one in _stated(repository, plan, known))
    combined = restrictions.added_to(known.restrictions, signed)
    added = len(combined) - len(known.restrictions)
    combined = restrictions.added_to(combined, moved_restrictions.coming_back(known.restrictions, plan))
    if made.kind == "metadata":
        combined = restrictions.added_to(combined, _of_copies(plan, combined))
    content = _own_mets(plan).content if made.kind == "metadata" else Content(lambda: aip.files, plan.sip.xml_file)
    return restrictions.added_to(combined, restrictions.following_their_files(combined, content)), added


def without_those_stated_anew(plan: Plan, known: Curation) -> Curation:
    """A lift outlasts a SIP that is sent again. But an editor who sets a field that closes the asset means it."""
    if not (
        plan.edit and plan.stored and any(one.is_lifted and one.key.startswith(INFERRED) for one in known.restrictions)
    ):
        return known
    before, after = (
        DiskDict((one.key, None) for one in restrictions.stated(evolve(_own_mets(plan), document=document), ()))
        for document in (description_of(plan.reader, plan.stored.head), plan.sip.document)
    )
    kept = (one for one in known.restrictions if not one.is_lifted or one.key in before or one.key not in after)
    return evolve(known, restrictions=Spool(kept))


def _stated(repository: Repository, plan: Plan, known: Curation) -> Iterator[Restriction]:
    """What an export brings comes first, since its METS may state what had been lifted."""
    if not (brought := plan.brought.restrictions):
        return _stated_in_its_mets(repository, plan, known)
    known = evolve(known, restrictions=restrictions.added_to(known.restrictions, brought))
    combined = restrictions.added_to(known.restrictions, _stated_in_its_mets(repository, plan, known))
    return chain(brought, islice(combined, len(known.restrictions), None))


def _stated_in_its_mets(repository: Repository, plan: Plan, known: Curation) -> Iterator[Restriction]:
    """Fields that were given beside the SIP, in whatever way, are only in the METS that it is stored with."""
    sip, own = plan.sip, _own_mets(plan)
    found = restrictions.stated(own, known.restrictions)
    if sip.files:
        found = chain(restrictions.stated_by_the_package(own), found)
    if sip.document is not sip.submitted:
        found = chain(found, restrictions.stated(evolve(own, document=sip.document), known.restrictions))
    # A DIP repeats the restrictions of its collections. Back in one of those, the asset does not get them as its own.
    of_collections: set[str] = set()
    with suppress(Damage, SystemFault):
        collection = (known.collection or plan.joins) if sip.submitted.summary.is_from_a_dip else None
        for _, above in stored_curation.above(repository, plan.locations, collection):
            of_collections.update(one.key for one in above.restrictions if not one.path)
    return (one for one in found if one.path or one.key not in of_collections)


def lacking(repository: Repository, plan: Plan, known: Curation) -> Iterator[Restriction]:
    combined = restrictions.added_to(known.restrictions, _stated(repository, plan, known))
    return islice(combined, len(known.restrictions), None)


def warnings(repository: Repository, plan: Plan, known: Curation) -> Iterator[Problem]:
    """Of each restriction that the depositor may not have meant as one, and of rights that could not be read."""
    if plan.type in ("duplicate", "committed"):
        return
    for one in lacking(repository, plan, known):
        if one.key.startswith(INFERRED) and not one.is_lifted:
            said = f"It is restricted {f'from {one.since} ' if one.since else ''}{one.term} ({one.reason})."
            yield Problem(Code.RESTRICTED, one.path, f"{said} An archivist can lift the restriction {one.id}.")
    for one in moved_restrictions.coming_back(known.restrictions, plan):
        said = f"What arrived under this path has since been moved, and is restricted {one.term}. So is this."
        yield Problem(Code.RESTRICTED, one.path, f"{said} An archivist can lift {one.id}.")
    if not plan.edit:
        own = _own_mets(plan)
        for mets in chain([own], own.of_the_package() if plan.sip.files else ()):
            yield from restrictions.passed_over(mets)


def _of_copies(plan: Plan, known: Iterable[Restriction]) -> Iterator[Restriction]:
    """A revision writes no file list. So where it is the first to name a copy, that gets restrictions of its own."""
    if not (of_files := FileRestrictions(one for one in known if not one.is_lifted)):
        return
    mets = evolve(_own_mets(plan), document=plan.sip.document)
    before = Spool(mets.content)
    for was, file in zip(before, Lineage(before).for_a_new_commit(mets, before), strict=True):
        for original in set(file.made_from).difference(was.made_from):
            digest = file.sha256 if file.size else ""
            yield from (evolve(one, path=file.path, sha256=digest) for one in of_files.at(original.path))


def _own_mets(plan: Plan) -> PlacedMets:
    if plan.stored and (plan.type == "metadata_update" or not plan.sip.files):
        return PlacedMets(plan.sip.submitted, stored_curation.content_of(plan.reader, plan.stored.head))

    def listing() -> Iterator[FileRecord]:
        for path, file in plan.sip.content.pairs():
            original_path = plan.sip.original_paths.get(path, "")
            yield FileRecord("content", path, "", 0, file.size, 0, file.digests, original_path=original_path)

    return PlacedMets(plan.sip.submitted, Content(listing, plan.sip.xml_file))
