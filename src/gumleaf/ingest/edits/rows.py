"""What each row of a sheet changes: the fields in which it differs from the revision that it was exported as."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from attrs import evolve, frozen

from gumleaf import sheets
from gumleaf.aip.reader import Reader
from gumleaf.base.problems import Code, ContentError, Damage, UsageError, classify, rejection
from gumleaf.catalogue import collections, fields, holdings
from gumleaf.catalogue.fields import Described
from gumleaf.catalogue.scope import Scope
from gumleaf.ingest.edits.clashes import description_of
from gumleaf.ingest.edits.exporting import ID, NO_FIELDS, REVISION
from gumleaf.ingest.inbox import review
from gumleaf.metadata.description import the_whole
from gumleaf.model import ids, names
from gumleaf.model.actions import Action
from gumleaf.model.edits import Revision
from gumleaf.model.fields import Fields, as_read
from gumleaf.model.results import IngestOutcome, IngestResult, failure_of, without_a_run
from gumleaf.repository import Repository
from gumleaf.sheets import Row, columns

_MAY_NAME_A_FILE = ("filename", "file", "parts")


@frozen
class ChangedRow:
    name: str
    external_id: str
    fields: Fields
    of: Revision
    """That it was exported as, or else the latest when the job was asked for. No later change is undone."""


def compared(repository: Repository, scope: Scope, sheet: Path, asked: datetime) -> Iterator[ChangedRow | IngestResult]:
    """For each row its changes, or its result where there is nothing to run."""
    if not sheet.is_file():
        raise rejection(Code.SIP_NOT_FOUND, "There is no such file. Check the path.", str(sheet))
    rows = sheets.read(sheet, [ID], NO_FIELDS)
    with repository.catalogue.reading() as connection:
        assets = [fields.of_asset(connection, row.one(ID), scope.where(Action.MANAGE)) for row in rows]
    if literal := {name for asset in assets if asset for name in _changed_by_reading(asset.fields)}:
        rows = sheets.read(sheet, [ID], NO_FIELDS, literal=literal)
    mentions = Counter(asset.asset_id for asset in assets if asset)
    comparison = _Comparison(repository, sheet.name, asked)
    for row, asset in zip(rows, assets, strict=True):
        try:
            yield comparison.of(row, asset, is_repeated=asset is not None and mentions[asset.asset_id] > 1)
        except Exception as error:
            yield failed(_name_of(row), row.one(ID), error)


def _changed_by_reading(stored: Fields) -> Iterator[str]:
    """The fields that an export would not bring back as they are, such as one that is named `date.issued`."""
    for name, values in stored.items():
        column = columns.headed(name)
        if column.name != name or any(column.values_in(value) != [value] for value in values):
            yield name


def failed(name: str, external_id: str, error: Exception) -> IngestResult:
    known = classify(error)
    outcome: IngestOutcome = "error" if isinstance(known, Damage) else failure_of(known)
    return without_a_run(outcome, name, external_id or None, known.problems)


def _name_of(row: Row) -> str:
    return f"Row {row.number}"


class _Comparison:
    def __init__(self, repository: Repository, sheet: str, asked: datetime) -> None:
        self._repository, self._sheet, self._asked = repository, sheet, asked
        waiting = (ticket for _, ticket in review.undecided(repository.home))
        self._held = [ticket for ticket in waiting if ticket.edit and not ticket.edit.changes_files]

    def of(self, row: Row, asset: Described | None, *, is_repeated: bool) -> ChangedRow | IngestResult:
        if row.problems:
            raise ContentError(row.problems)
        if not row.one(ID):
            raise self._refusal(Code.ID_MISSING, row, ID, "The id is empty.")
        if asset is None:
            raise self._refusal(Code.NOT_FOUND, row, ID, f"The archive has no asset {row.one(ID)} that you can edit.")
        self._require_the_whole(row, asset)
        self._require_its_collection(row, asset)
        if is_repeated:
            raise self._refusal(Code.ID_REPEATED, row, ID, "Another row is of the same asset. Keep one.")
        try:
            of = Revision.parse(row.one(REVISION)) if row.one(REVISION) else None
        except UsageError as error:
            raise self._refusal(Code.SHEET_INVALID, row, REVISION, str(error)) from None
        # A row that was not exported never showed the field, so its empty cell does not ask to remove that.
        typed = {name: values for name, values in row.values.items() if name not in NO_FIELDS and (values or of)}
        changes = _differing(typed, asset.fields)
        if changes and of and of != asset.revision:
            changes = _differing(changes, self._fields_as_of(row, asset, of))
        name = _name_of(row)
        if not changes:
            unchanged = without_a_run("duplicate", name, asset.external_id)
            return evolve(unchanged, asset_id=asset.asset_id, **asset.revision._asdict())
        for ticket in self._held:
            if (ticket.external_id, ticket.fields) == (asset.external_id, changes) and of != asset.revision:
                return review.still_held(ticket, name)
        return ChangedRow(name, asset.external_id, changes, of or self._when_asked(asset))

    def _when_asked(self, asset: Described) -> Revision:
        with self._repository.catalogue.reading() as connection:
            commits = holdings.commits_after(connection, asset.asset_id, (0, 0))
        then = next((one for one in reversed(commits) if one.at <= self._asked), asset.revision)
        return Revision(then.version, then.revision)

    def _require_the_whole(self, row: Row, asset: Described) -> None:
        """What a row says of one file must not become the description of all."""
        for column in ("path", *_MAY_NAME_A_FILE):
            written = row.one(column)
            if written and (column == "path" or (column not in asset.fields and self._has_file(asset, written))):
                message = (
                    f"This row is about {written[:200]}, but a sheet sets only the fields of a whole asset. "
                    "Empty the cell if the whole is meant."
                )
                raise self._refusal(Code.SHEET_INVALID, row, column, message)

    def _has_file(self, asset: Described, written: str) -> bool:
        paths = (*names.meant_by(written), names.tidy(written).removeprefix("objects/"))
        with self._repository.catalogue.reading() as connection:
            return any(holdings.file_named(connection, asset.asset_id, asset.revision.version, one) for one in paths)

    def _require_its_collection(self, row: Row, asset: Described) -> None:
        """A move changes which restrictions apply, so it is a decision of its own."""
        if not (wanted := row.one("collection")):
            return
        with self._repository.catalogue.reading() as connection:
            if collections.holder_of(connection, asset.asset_id) in ids.candidates(wanted):
                return
        message = (
            f"The asset is not in the collection {wanted[:200]}, and a sheet does not move it. "
            "Move it first, or empty the cell."
        )
        raise self._refusal(Code.SHEET_INVALID, row, "collection", message)

    def _fields_as_of(self, row: Row, asset: Described, of: Revision) -> Fields:
        locations = self._repository.locations()
        history = self._repository.find(locations, asset.asset_id)
        if history is None or (commit := history.select(*of)) is None:
            raise self._refusal(Code.SHEET_INVALID, row, REVISION, f"The asset has no revision {of}. Export it again.")
        return the_whole(description_of(Reader(locations, history), commit)).fields

    def _refusal(self, code: Code, row: Row, column: str, message: str) -> ContentError:
        return rejection(code, f"{row.where(column)}: {message}", self._sheet)


def _differing(typed: Fields, stored: Fields) -> Fields:
    return {name: values for name, values in typed.items() if _differs(name, values, stored.get(name, []))}


def _differs(name: str, typed: list[str], stored: list[str]) -> bool:
    return [as_read(name, value) for value in typed] != [as_read(name, value) for value in stored]
