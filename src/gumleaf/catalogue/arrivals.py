"""Whether a package that another system names has arrived, and as what."""

from attrs import frozen
from sqlalchemy import Connection, func, select

from gumleaf.base.problems import UnknownAsset
from gumleaf.catalogue import lookup
from gumleaf.catalogue.events import add_events
from gumleaf.catalogue.scope import Scope
from gumleaf.catalogue.tables import assets, commits, events, files
from gumleaf.model import ids
from gumleaf.model.origins import TRANSFER, Origin
from gumleaf.model.results import IngestResult


@frozen
class Arrival:
    result: IngestResult
    """Of the asset's latest change."""
    is_damaged: bool
    transfer: str
    """The detail of its latest import. Empty if there was none."""


def of(connection: Connection, scope: Scope, external_id: str) -> Arrival | None:
    """Raises Gone for what was deleted."""
    try:
        found = lookup.asset(connection, scope, ids.asset_id(external_id))
    except UnknownAsset:
        return None
    if found.is_collection or not found.has_history:
        return None
    asset_id, version = found.asset_id, found.version
    latest = select(commits).where(commits.c.asset_id == asset_id).order_by(commits.c.number.desc()).limit(1)
    commit = connection.execute(latest).one()
    stored = select(func.count(), func.sum(files.c.size)).where(
        files.c.asset_id == asset_id, files.c.version == version
    )
    number, total = connection.execute(stored).one()
    result = IngestResult(
        outcome=commit.change,
        sip=external_id,
        ingest_id=commit.ingest_id,
        external_id=external_id,
        asset_id=asset_id,
        version=version,
        revision=commit.revision,
        files=number,
        bytes=int(total or 0),
        virus_scan=commit.virus_scan,
    )
    audited = connection.scalar(select(assets.c.audit_outcome).where(assets.c.asset_id == asset_id))
    transfers = select(events.c.detail).where(events.c.asset_id == asset_id, events.c.type == TRANSFER)
    transfer = connection.scalar(transfers.order_by(events.c.at.desc(), events.c.id.desc()).limit(1))
    return Arrival(result, audited == "damaged", transfer or "")


def note_duplicate(connection: Connection, asset_id: str, origin: Origin) -> None:
    """An AIP that has come another way before makes no commit. Without this, each import would download it."""
    add_events(connection, asset_id, origin.events())
