"""Depositing packages, and deciding on those that are held."""

from typing import Annotated, Literal

from fastapi import Header, Query
from starlette.responses import Response

from gumleaf.api import Archive
from gumleaf.catalogue.ingests import Ingest
from gumleaf.ingest.inbox.review import Held
from gumleaf.model.curation import Audience
from gumleaf.model.fields import from_assignments, with_title
from gumleaf.model.results import IngestOutcome, IngestResult
from gumleaf.operations import Review, TakeBack
from gumleaf.web import transfers
from gumleaf.web.callers import API, Caller, by_token
from gumleaf.web.parameters import Limit, MaybeText, Offset, Text
from gumleaf.web.rest.answers import BYTES, UPLOAD, Body, answer, awaited, listing, many, of_a_job, one, router_for

router = router_for("ingests")


@router.post("/ingests", status_code=202, responses=one(IngestResult, 202), openapi_extra=UPLOAD)
def deposit(
    me: Annotated[Caller, by_token(Archive.deposit)],
    name: Text = "",
    upload: Annotated[MaybeText, Query(description="The id of an upload, in place of the body")] = None,
    id: MaybeText = None,
    title: MaybeText = None,
    set: Annotated[list[Text] | None, Query(description="FIELD=VALUE")] = None,
    collection: MaybeText = None,
    audience: Audience | None = None,
    replace: bool = False,
    idempotency_key: Annotated[
        MaybeText, Header(description="The same deposit with the same key is taken once")
    ] = None,
) -> Response:
    """The body is a zip, tar or 7z, or one file. The answer comes once its bytes are durable."""
    fields, length = with_title(from_assignments(set or ()), title), transfers.length_of(me.request)
    result = me.archive.deposit(
        name,
        transfers.body_of(me.request),
        id,
        length=length,
        fields=fields,
        collection=collection,
        replace=replace,
        audience=audience,
        key=idempotency_key,
        upload=upload,
    )
    (response := answer(result, 202)).headers["Location"] = f"{API}/ingests/{result.ingest_id}"
    return response


@router.get("/ingests", responses=many(Ingest))
def ingests(
    me: Annotated[Caller, by_token(Archive.ingests)],
    outcome: IngestOutcome | None = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> Response:
    """The latest first. A depositor sees only their own."""
    return listing(me.archive.ingests(outcome=outcome, limit=limit, offset=offset))


@router.get("/ingests/{ingest_id}", responses=one(IngestResult))
def ingest_result(me: Annotated[Caller, by_token(Archive.ingest_result)], ingest_id: Text) -> Response:
    """Until it has ended, the outcome is `waiting` or `running`."""
    return answer(me.archive.ingest_result(ingest_id))


@router.get("/ingests/{ingest_id}/receipt", responses=BYTES, response_class=Response)
def receipt(
    me: Annotated[Caller, by_token(Archive.receipt)], ingest_id: Text, format: Literal["html", "csv"] = "csv"
) -> Response:
    """The files that were stored, with their checksums."""
    return transfers.text_file(f"receipt.{format}", me.archive.receipt(ingest_id, as_csv=format == "csv"))


@router.post("/ingests/{ingest_id}/take-back", responses=of_a_job(IngestResult))
def take_back(me: Annotated[Caller, by_token(TakeBack)], ingest_id: Text) -> Response:
    """Gives up a held SIP of your own."""
    return awaited(me.start(TakeBack(ingest_id)))


@router.get("/reviews", responses=many(Held))
def reviews(me: Annotated[Caller, by_token(Archive.held)]) -> Response:
    """The SIPs that wait for a person."""
    return listing(me.archive.held())


class Decision(Body):
    decision: Literal["accept", "reject"]
    reason: Text = ""
    seen: Text | None = None


@router.post("/reviews/{ingest_id}", responses=of_a_job(IngestResult))
def decide(me: Annotated[Caller, by_token(Review)], ingest_id: Text, decided: Decision) -> Response:
    """Gives the ingest's result, which after a rejection is `rejected`."""
    return awaited(me.start(Review(ingest_id, decided.decision, reason=decided.reason, seen=decided.seen)))
