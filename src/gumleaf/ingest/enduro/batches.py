"""What has become of each SIP of one of Enduro's batches. The catalogue says so, whatever Enduro passes on."""

from attrs import evolve, frozen

from gumleaf.base.problems import Code, Gone, Problem
from gumleaf.catalogue import arrivals, ingests
from gumleaf.catalogue.database import Connection
from gumleaf.catalogue.scope import Scope
from gumleaf.model.results import IngestOutcome, IngestResult, without_a_run


@frozen
class Member:
    sip_id: str
    name: str
    aip_uuid: str | None


@frozen(repr=False)
class EndedBatch:
    identifier: str
    sips: tuple[Member, ...]


def result_of(connection: Connection, scope: Scope, sip: Member) -> IngestResult:
    name = f"{sip.name} (SIP {sip.sip_id})" if sip.name else f"SIP {sip.sip_id}"

    def lacking(outcome: IngestOutcome, code: Code, why: str) -> IngestResult:
        return without_a_run(outcome, name, sip.aip_uuid, [Problem(code, "", why)])

    if sip.aip_uuid is None:
        return lacking("rejected", Code.SOURCE_NOT_STORED, "Enduro has stored no AIP for it. Its tasks there say why.")
    try:
        arrival = arrivals.of(connection, scope, sip.aip_uuid)
    except Gone:
        return lacking("rejected", Code.DELETED, "Its AIP was deleted in this archive.")
    if arrival is None:
        return lacking("error", Code.NOT_FOUND, "This archive has no copy of its AIP. See its poststorage tasks.")
    if arrival.is_damaged:
        return lacking("error", Code.COPY_DAMAGED, "This archive's copy of its AIP is damaged.")
    result = evolve(arrival.result, sip=name)
    if told := ingests.result_of(connection, result.ingest_id, ingests.known_to(scope, "")):
        result = evolve(result, checksums_verified=told.checksums_verified)
        result = evolve(result, warnings=told.warnings, warning_count=told.warning_count)
    return result
