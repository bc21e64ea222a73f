"""The fields of many assets, as a sheet to change and send back."""

import os
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

from gumleaf.base.problems import UsageError, unknown
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.catalogue import fields, search
from gumleaf.catalogue.database import Catalogue
from gumleaf.catalogue.fields import Described
from gumleaf.catalogue.scope import Scope
from gumleaf.model.actions import Action
from gumleaf.model.fields import DUBLIN_CORE
from gumleaf.model.results import ExportedSheet
from gumleaf.sheets import writing
from gumleaf.sheets.grid import MAX_COLUMNS

ID, REVISION = "id", "gumleaf revision"
NO_FIELDS = (ID, REVISION, "path", "collection")
"""Columns that mean something else in a sheet."""


def export(
    catalogue: Catalogue, scope: Scope, target: Path, ids: Sequence[str], query: str | None, collection: str | None
) -> ExportedSheet:
    suffix = target.suffix.lower()
    if suffix not in writing.SUFFIXES:
        raise UsageError(f"{target.name} must end in .csv or .xlsx.")
    query = "" if collection and query is None else query
    if not ids and query is None:
        raise UsageError("Name the assets to export, or give a query. An empty query finds all.")
    if os.path.lexists(target):
        raise UsageError(f"{target} exists, and may hold changes. Choose another name.")
    if not target.parent.is_dir():
        raise UsageError(f"There is no folder {target.parent}.")
    assets = Spool(_described(catalogue, scope, ids, query, collection))
    widths = dict.fromkeys(DUBLIN_CORE, 1)  # A field has a column for each of its values.
    for asset in assets:
        widths |= {name: max(len(values), widths.get(name, 1)) for name, values in asset.fields.items()}
    columns = [(name, at) for name, width in widths.items() if name not in NO_FIELDS for at in range(width)]
    if len(columns) + 2 > MAX_COLUMNS:
        raise UsageError(f"These assets need {len(columns):,} columns, which no spreadsheet has. Export fewer.")
    temporary = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        header = [ID, REVISION, *(name for name, _ in columns)]
        writing.write(temporary, suffix, header, (_row(asset, columns) for asset in assets))
        temporary.rename(target)
    finally:
        temporary.unlink(missing_ok=True)
    return ExportedSheet("exported", target, len(assets))


def _described(
    catalogue: Catalogue, scope: Scope, ids: Sequence[str], query: str | None, collection: str | None
) -> Iterator[Described]:
    seen: DiskDict[None] = DiskDict()
    with catalogue.reading() as connection:
        hits = (
            ()
            if query is None
            else search.search(connection, scope, query, search.Filters(collection=collection), limit=None)
        )
        for at, either_id in enumerate((*ids, *(hit.external_id for hit in hits))):
            if (asset := fields.of_asset(connection, either_id, scope.where(Action.MANAGE))) is None:
                if at < len(ids):
                    raise unknown(f"The catalogue has no asset {either_id} that you can edit. Try a search.")
            elif seen.add(asset.asset_id, None):
                yield asset


def _row(asset: Described, columns: list[tuple[str, int]]) -> list[str]:
    cells = ("".join(asset.fields.get(name, [])[at : at + 1]) for name, at in columns)
    return [asset.external_id, str(asset.revision), *cells]
