"""The certificate of a finished deletion. It has what the tombstone has, and so no name and no text of what is gone."""

from collections.abc import Iterator
from datetime import datetime

from attrs import frozen

from gumleaf import policy
from gumleaf.base.clock import now
from gumleaf.base.problems import UsageError, unknown
from gumleaf.base.version import SOFTWARE
from gumleaf.catalogue import deletions, log
from gumleaf.curation import deletion_results
from gumleaf.model.actors import Actor
from gumleaf.model.deletions import Scope
from gumleaf.model.results import Value
from gumleaf.policy import Principal
from gumleaf.policy.server_paths import ServerPaths
from gumleaf.reporting.templates import template
from gumleaf.repository import Repository


@frozen
class Erased(Value):
    external_id: str
    sha256: list[str]
    """Of the files, where not the whole asset was deleted."""
    finished: datetime | None
    log_entry: str
    """The id of the log's entry that says so."""


@frozen(kw_only=True)
class Certificate(Value):
    request_id: str
    scope: Scope
    erased_field: str | None
    assets: list[Erased]
    reason: str
    requested_by: str
    requested_at: datetime
    decided_by: str | None
    decided_at: datetime | None
    erased: list[str]
    out_of_reach: list[str]
    issued: datetime
    software: str = SOFTWARE

    def html(self) -> Iterator[str]:
        return template("certificate.html").generate(certificate=self)


def of(repository: Repository, actor: Actor, wanted: str) -> Certificate:
    who, start = Principal.of(actor, repository.settings), wanted.strip().lower()
    with repository.catalogue.reading() as connection:
        managed = deletions.managed_requests(connection, policy.visible(who))
        own = (one for one, _ in deletions.listed(connection) if one.request_id in managed)
        parts = [one for one in own if start and one.request.startswith(start)]
        entries = [log.entry(connection, one.id_of_its_last_entry) for one in parts]
    if not parts:
        raise unknown(f"There is no request {wanted}. See `gumleaf delete list`.")
    if len({one.request for one in parts}) > 1:
        raise UsageError(f"Several requests start with {wanted}. Give more of the id.")
    if (result := deletion_results.of(repository, actor, parts)).outcome != "deleted":
        raise UsageError(f"This deletion is {result.outcome}. Only one that is finished has a certificate.")
    paths, first = ServerPaths(repository, who), parts[0]
    return Certificate(
        request_id=first.request,
        scope=first.scope,
        erased_field=first.field,
        assets=[
            Erased(one.external_id, [*one.digests], entry.at if entry else None, entry.entry_id if entry else "")
            for one, entry in zip(parts, entries, strict=True)
            if one.state == "approved"
        ],
        erased=list(map(paths.hidden_in, result.erased)),
        out_of_reach=list(map(paths.hidden_in, deletion_results.elsewhere(repository, who, parts, set()))),
        issued=now(),
        **first.model_dump(include={"reason", "requested_by", "requested_at", "decided_by", "decided_at"}),
    )
