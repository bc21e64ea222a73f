"""What an ingest does to the fields of an asset that exists, and what it leaves although a sheet no longer says it."""

from collections.abc import Iterator

from attrs import frozen

from gumleaf.base.problems import Code, Problem
from gumleaf.catalogue import fields as catalogued
from gumleaf.ingest.plan import edit_command
from gumleaf.ingest.plan.given_fields import given_so_far
from gumleaf.ingest.plan.model import Plan
from gumleaf.ingest.request import Request
from gumleaf.metadata.description import the_whole
from gumleaf.model import field_doubts
from gumleaf.model.fields import Fields, have_same_words
from gumleaf.repository import Repository


@frozen
class FieldChanges:
    before: Fields
    planned: Fields | None = None
    """Only read where the ingest may end without storing them."""
    of_files: tuple[str, ...] = ()
    """The names of those that an edit changes for files and folders."""

    def names(self, stored: Fields | None) -> list[str]:
        """Of the fields that are added, changed or removed."""
        after = self.planned if stored is None else stored
        if after is None or self.of_files:
            return list(self.of_files)
        return [name for name in self.before | after if self.before.get(name) != after.get(name)]


def of(repository: Repository, request: Request, plan: Plan) -> FieldChanges | None:
    if not plan.stored or plan.type == "committed" or (plan.type == "duplicate" and not request.empty_columns):
        return None
    with repository.catalogue.reading() as connection:
        before = catalogued.of(connection, plan.stored.asset_id)
    is_foretold = plan.type != "duplicate" and (request.dry_run or request.needs_review(plan.review))
    of_files = dict.fromkeys(name for _, gets in (plan.edit.described.values() if plan.edit else ()) for name in gets)
    return FieldChanges(before, the_whole(plan.sip.document).fields if is_foretold else None, tuple(of_files))


def warnings(request: Request, plan: Plan, changes: FieldChanges | None) -> Iterator[Problem]:
    if request.empty_columns is None:  # A batch has said this of its sheet, with row and column.
        yield from field_doubts.warnings(request.given.fields | (request.edit.their_fields if request.edit else {}))
    elif changes:
        yield from _kept(plan, {name: changes.before[name] for name in request.empty_columns if name in changes.before})


def unread_dates(plan: Plan, stored: Fields) -> Iterator[Problem]:
    """Among those that came in a package's own metadata. Given fields have had their warnings."""
    if not plan.edit:
        given = plan.given.fields if plan.given else {}
        yield from field_doubts.unread_dates({name: stored[name] for name in stored if name not in given})


def _kept(plan: Plan, present: Fields) -> Iterator[Problem]:
    """An empty cell removes nothing: it may always have been empty, and a curator may have given the value since."""
    given = given_so_far(plan.reader) if present else {}
    names = [name for name in present if name in given and have_same_words(given[name][-1], present[name])]
    after = the_whole(plan.sip.document).fields if names and plan.type != "duplicate" else present
    for name in names:
        if after.get(name) == present[name]:
            message = (
                f"The cell for {name} is empty, but the asset keeps “{'; '.join(present[name])[:100]}”, which was "
                f"given earlier. To remove it: {edit_command.setting(plan.sip.external_id, {name: []})}"
            )
            yield Problem(Code.FIELD_KEPT, "", message)
