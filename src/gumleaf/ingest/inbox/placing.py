"""Cleanup: logs the result, and puts the SIP where its outcome says."""

from functools import partial
from pathlib import Path

from gumleaf.auditlog import log_entries
from gumleaf.base import durable
from gumleaf.base.problems import Code, Problem
from gumleaf.catalogue import holdings, ingests
from gumleaf.catalogue import log as catalogued_log
from gumleaf.ingest.inbox import tickets, uploads
from gumleaf.ingest.inbox.tickets import Ticket
from gumleaf.ingest.request import Request
from gumleaf.model import ids
from gumleaf.model.results import IngestResult
from gumleaf.notices import callbacks
from gumleaf.repository import Repository


def log(repository: Repository, request: Request, result: IngestResult) -> str | None:
    """Returns the id of the callback that now waits to be sent, if one is configured."""
    with repository.catalogue.writing() as connection:
        ingests.end(connection, result, request.place)
        if result.outcome == "rejected":
            catalogued_log.add(connection, log_entries.of_a_rejection(result, request.submitted_by))
        if not repository.settings.callback_url:
            return None
        subject = (
            result.flow_run_id if result.outcome in ("error", "cancelled") else result.ingest_id
        )  # Each failed try is news.
        return callbacks.enqueue(connection, f"gumleaf.ingest.{result.outcome}", str(subject), result.as_dict())


def place_sip(repository: Repository, request: Request, result: IngestResult, run_id: str) -> list[Problem]:
    """Returns warnings."""
    repository.catalogue.require_locks()
    home = repository.home
    noted = {
        "external_id": result.external_id,
        "identified": True,
        "place": request.place,
        "effects": request.effects,
        "reasons": tickets.reasons(result.problems, result.problem_count),
    }
    if request.ticket is None:
        if result.outcome == "held":
            ticket = Ticket(
                ingest_id=request.ingest_id,
                name=request.name,
                arrival_ns=int(request.arrived.timestamp() * 10**6) * 1000,
                submitted_by=request.submitted_by,
                given_id=request.given.id,
                proposed_id=request.given.proposed_id,
                fields=request.given.fields,
                claims=request.given.claims,
                collection=request.given.collection,
                audience=request.given.audience,
                replace=request.replace,
                edit=request.edit,
                origin=request.origin,
                role=request.role,
                grants=request.grants,
                awaits_review=True,
                held_by=run_id,
            )
            tickets.hold_copy(home, request.path, ticket.model_copy(update=noted), result.full_list, run_id)
        return []
    if (found := tickets.find(home, request.ticket)) is None:  # A retry has dealt with it while this run slept.
        return []
    folder, ticket = found
    if result.outcome == "held":
        undecided = {"awaits_review": True, "decision": None, "reasons_shown": None, "attempts": 0, "not_before": None}
        tickets.keep_full_list(folder, result.full_list)
        tickets.save(folder, ticket.model_copy(update=noted | undecided))
        durable.move(folder, home.held / folder.name)
    elif result.outcome == "rejected":
        with repository.catalogue.reading() as connection:
            asset_id = ids.asset_id(ticket.external_id or "")
            stored_as = holdings.version_made_by(connection, asset_id, ticket.ingest_id)
        tickets.quarantine(home, folder, ticket, result, stored_as)
    elif result.outcome == "error":
        later = ticket.backed_off(repository.settings.inbox.retry_seconds)
        tickets.save(folder, later.model_copy(update={"reasons": noted["reasons"]}))
    elif request.is_from_an_inbox and any(one.code == Code.SIP_UNREADABLE for one in result.warnings):
        tickets.quarantine(home, folder, ticket, result, None)  # It may be the only copy of what could not be read.
    elif not tickets.discard(home, folder, run_id, partial(_is_as_it_was_read, request)):
        message = "This was written to after it had been read. It stays, and is loaded again as it is now."
        late = Problem(Code.SIP_CHANGED, request.name, message)
        later = ticket.backed_off(repository.settings.inbox.retry_seconds)
        tickets.save(folder, later.model_copy(update={"reasons": tickets.reasons([late])}))
        return [late]
    return []


def _is_as_it_was_read(request: Request, sip: Path) -> bool:
    """What the loader read is in verified storage. So the SIP is, unless it has changed or is about to."""
    return uploads.stamp(sip) == request.stamp and not uploads.is_being_written(sip)
