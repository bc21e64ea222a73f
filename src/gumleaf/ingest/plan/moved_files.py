"""A move opens nothing unawares. Restrictions follow by themselves, and this looks for what goes by a name."""

from collections.abc import Iterator
from itertools import chain

from attrs import evolve

from gumleaf import policy
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Problem, first_of, rejection
from gumleaf.base.spill import Spool
from gumleaf.ingest.plan import collection_and_audience, moved_restrictions
from gumleaf.ingest.plan.model import Edited, Plan
from gumleaf.ingest.request import Request
from gumleaf.metadata.description import describe
from gumleaf.model import names
from gumleaf.model.curation import FileRestrictions, Restriction
from gumleaf.model.files import FileRecord
from gumleaf.model.known_names import KnownNames
from gumleaf.policy import Principal
from gumleaf.preservation import stored_curation
from gumleaf.repository import Repository


def checked(repository: Repository, request: Request, plan: Plan) -> Plan:
    if not (plan.stored and (edit := plan.edit) and edit.moves):
        return plan
    known = stored_curation.inherited(repository, plan.stored.asset_id, plan.reader).restrictions
    _require_that_no_name_shows(plan, edit, known)
    is_public = collection_and_audience.audience_after(repository, request, plan) == "public"
    doubts = first_of(_opened_to_visitors(edit) if is_public else ())
    warnings = first_of(_closed(edit, known, plan.latest_place[0]))
    return evolve(plan, review=(*plan.review, *doubts), warnings=(*plan.warnings, *warnings))


def _closed(edit: Edited, known: Spool[Restriction], version: int) -> Iterator[Problem]:
    for one in moved_restrictions.split_off(known, edit, version):
        said = f"The move does not open this. It stays {'hidden' if one.hides else 'restricted'} {one.term}"
        yield Problem(Code.RESTRICTED, one.path, f"{said} ({one.reason}). Lift the restriction {one.id} to open it.")
    folders = (one for one in known if one.is_of_a_folder and not one.is_over(now().date()))
    standing = FileRestrictions(one for one in folders if not edit.moves.of(one.path))
    for old, new in edit.moves.pairs:
        for one in set(standing.at(new)).difference(standing.at(old)):
            yield Problem(Code.RESTRICTED, new, f"It now lies in a closed folder, under the restriction {one.id}.")


def _require_that_no_name_shows(plan: Plan, edit: Edited, known: Spool[Restriction]) -> None:
    """A value that names what is hidden is kept from readers by that name. Only bytes keep a former name hidden."""
    hiding = FileRestrictions(one for one in known if one.hides and not one.is_over(now().date()))
    empty = (was.path for was, _ in edit.moved if not was.size and any(hiding.at(was.path)))
    folders = (one.path for one in known if one.is_of_a_folder and one.hides and not one.is_over(now().date()))
    renamed = {path for path in chain(folders, empty) if _name(edit.moves.of(path) or path) != _name(path)}
    if not renamed:
        return
    said, former = describe(plan.sip.document), KnownNames(renamed)
    for path, fields in chain([("", {"title": [said.title]} | said.fields)], said.of_files):
        is_hidden = any(hiding.at(edit.moves.undone.of(path) or path))
        for name in (name for name in fields if not is_hidden and any(map(former.are_in, fields[name]))):
            message = f"The field {name} names something hidden, and would show once that is renamed. Change it first."
            raise rejection(Code.RESTRICTED, message, path)


def _name(path: str) -> str:
    return names.basename(path.rstrip("/"))


def _opened_to_visitors(edit: Edited) -> Iterator[Problem]:
    """What the public is given depends on folders such as logs/, and on extensions."""

    def allowed(file: FileRecord) -> tuple[bool, bool]:
        may_keep = policy.may_keep(Principal(), file.path, is_a_copy=bool(file.made_from), offers_masters=False)
        return policy.may_read(Principal(), file.path), may_keep

    for was, file in edit.moved:
        if any(after and not before for before, after in zip(allowed(was), allowed(file), strict=True)):
            message = f"The public site keeps this file from visitors, and would offer it as {file.path}."
            yield Problem(Code.REVIEW_NEEDED, was.path, message)
