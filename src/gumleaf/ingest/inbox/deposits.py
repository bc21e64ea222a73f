"""Packages that are uploaded. Each gets a ticket, as if it came through the inbox, and the inbox's workers load it."""

import hashlib
import json
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from attrs import evolve

from gumleaf import policy
from gumleaf.base import durable
from gumleaf.base.problems import Code, UnknownAsset, UsageError, classify, isolated, rejection, unknown
from gumleaf.base.streams import tap, write_file
from gumleaf.base.text import size
from gumleaf.catalogue import ingests, lookup
from gumleaf.catalogue.database import Connection
from gumleaf.catalogue.ingests import Ingest
from gumleaf.catalogue.scope import Condition
from gumleaf.curation.collections import to_add_to
from gumleaf.ingest import uploading
from gumleaf.ingest.inbox import claiming, naming, review, tickets
from gumleaf.ingest.inbox.tickets import Ticket
from gumleaf.model import ids
from gumleaf.model.actions import Action
from gumleaf.model.results import IngestResult, Table
from gumleaf.model.uploads import Upload
from gumleaf.policy import Principal
from gumleaf.policy.server_paths import ServerPaths
from gumleaf.repository import Repository
from gumleaf.sip.model import Given

_CHECK_SPACE_EVERY = 64 << 20


def receive(
    repository: Repository,
    authorised: Callable[[], Principal],
    name: str,
    chunks: Iterable[bytes] | Upload,
    length: int | None,
    given: Given,
    replace: bool,
    key: str | None = None,
) -> IngestResult:
    """Returns once the bytes are durable. Until then they lie in a folder that recovery clears.

    With a `key`, the ingest id is made from all that was sent. So a sender who has lost the answer can send it again.
    """
    uploading.require_a_name(name)
    given_id, home, who = given.id and ids.checked(given.id), repository.home, authorised()
    with repository.catalogue.reading() as connection:
        place = place_for(connection, who, given.collection)
    if given.collection:  # Now, and not after a long upload.
        to_add_to(repository, repository.locations(), who, given.collection)
    with repository.scratch_folder(beside=home.claimed) as staging:
        (sip := staging / "parcel/sip" / name).parent.mkdir(parents=True)
        sent = hashlib.sha256(
            json.dumps(
                [key, who.person, name, given_id, given.fields, given.collection, given.audience, replace]
            ).encode()
        )
        if isinstance(chunks, Upload):
            ingest_id = id_for(chunks.upload_id)
            with suppress(FileNotFoundError):  # A call that has come at the same time has deposited it.
                durable.link(chunks.path, sip)
        else:
            write_upload(repository, sip, tap(chunks, sent.update) if key else chunks, length)
            ingest_id = str(uuid.UUID(bytes=sent.digest()[:16], version=4) if key else uuid.uuid4())
        with isolated([]):  # What came earlier goes first. If it cannot be claimed now, the loader holds it later.
            claiming.claim(repository)
        with repository.catalogue.lock("inbox"):  # So that no worker sees a later arrival before an earlier one.
            who = authorised()  # The account may have changed during a long upload.
            with suppress(UnknownAsset):
                return result_of(repository, who, ingest_id)
            if review.key_of(home, ingest_id):  # The catalogue has been lost since.
                return IngestResult(outcome="waiting", sip=name, ingest_id=ingest_id, actor=who.name)
            if not sip.exists():
                raise unknown("This upload has been dropped meanwhile. Send it again.")
            ticket = Ticket(
                ingest_id=ingest_id,
                name=name,
                arrival_ns=time.time_ns(),
                submitted_by=who.name,
                given_id=given_id or None,
                proposed_id=naming.proposed_id(sip),
                external_id=given_id or None,
                identified=bool(given_id),
                fields=given.fields,
                collection=given.collection,
                audience=given.audience,
                replace=replace,
                role=who.role,
                grants=who.grants,
                place=place,
                is_deposit=True,
            )
            tickets.save(staging / "parcel", ticket)
            with repository.catalogue.writing() as connection:  # If the move fails, this is rolled back.
                ingests.expect(connection, ticket.ingest_id, name, who.name, place)
                durable.move(staging / "parcel", home.claimed / ticket.key)
            if isinstance(chunks, Upload):  # Within the lock, since losing a link looks like a change to a worker.
                with suppress(OSError):
                    uploading.remove(home, chunks.upload_id)
    return IngestResult(outcome="waiting", sip=name, ingest_id=ticket.ingest_id, actor=who.name)


def receive_upload(
    repository: Repository, authorised: Callable[[], Principal], name: str, upload_id: str, given: Given, replace: bool
) -> IngestResult:
    """One that has come in pieces. If it has been deposited already, this gives that result."""
    who = authorised()
    with suppress(UnknownAsset):
        return result_of(repository, who, id_for(upload_id))
    sent = uploading.Uploads(repository, who.person).whole(upload_id)
    return receive(repository, authorised, name or sent.name, sent, None, given, replace)


def id_for(upload_id: str) -> str:
    """Of the ingest that an upload becomes. So a sender who has lost the answer can ask again."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, upload_id))


def place_for(connection: Connection, who: Principal, collection: str | None) -> str | None:
    """The asset id of the collection that a SIP is sent to, if its sender may put one there."""
    wanted = collection or policy.usual_collection(who)
    return (
        next(iter(lookup.among(connection, policy.visible(who), Action.ADD, ids.candidates(wanted))), None)
        if wanted
        else None
    )


def write_upload(repository: Repository, target: Path, chunks: Iterable[bytes], length: int | None) -> None:
    most, require_room = repository.settings.limits.max_bytes, partial(uploading.require_room, repository)

    def within_limits() -> Iterator[bytes]:
        total = checked = 0
        for chunk in chunks:
            if (total := total + len(chunk)) > most or total - checked > _CHECK_SPACE_EVERY:
                require_room(checked := total, 0)
            yield chunk
        if length not in (None, total):
            raise rejection(Code.CONTAINER_TRUNCATED, f"Only {size(total)} of the upload have arrived. Send it again.")

    require_room(length or 0, length or 0)
    try:
        write_file(target, within_limits())
        durable.sync(target)
        durable.sync(target.parent)
    except OSError as error:
        raise classify(error) from error


def listed(repository: Repository, who: Principal, outcome: str | None, limit: int, offset: int) -> Table[Ingest]:
    with repository.catalogue.reading() as connection:
        found = ingests.page(connection, outcome, _known_to(who), limit, offset)
    paths = ServerPaths(repository, who)
    return Table((evolve(one, message=paths.hidden_in(one.message)) for one in found), found.total)


def result_of(repository: Repository, who: Principal, ingest_id: str) -> IngestResult:
    """Another's is as unknown as one that never was."""
    with repository.catalogue.reading() as connection:
        result = ingests.result_of(connection, ingest_id.strip().lower(), _known_to(who))
    if result is None:
        raise unknown("There is no such ingest.")
    result = ServerPaths(repository, who).hidden_in_result(result)
    will_be_retried = result.outcome == "error" and review.key_of(repository.home, result.ingest_id)
    return evolve(result, outcome="waiting") if will_be_retried else result


def result_for_a_receipt(repository: Repository, who: Principal, ingest_id: str) -> IngestResult:
    if (result := result_of(repository, who, ingest_id)).outcome in ("waiting", "running"):
        raise UsageError("This ingest has not ended yet, so it has no receipt.")
    return result


def open_rejections(repository: Repository, who: Principal, limit: int) -> Table[Ingest]:
    with repository.catalogue.reading() as connection:
        return ingests.page(connection, None, _to_see_to(who), limit, 0)


def dismiss(repository: Repository, who: Principal, ingest_ids: Sequence[str]) -> int:
    with repository.catalogue.writing() as connection:
        return ingests.dismiss(connection, _to_see_to(who), [one.strip().lower() for one in ingest_ids])


def _to_see_to(who: Principal) -> Condition:
    return ingests.open_rejections(policy.visible(who), who.person, tickets.INBOX)


def _known_to(who: Principal) -> Condition:
    return ingests.known_to(policy.visible(who), who.person)
