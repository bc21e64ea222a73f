"""Runs the Prefect flows for Temporal: translates payloads, sends heartbeats, and stops the work when told to."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

from pydantic import ValidationError
from temporalio import activity

from gumleaf.base import progress
from gumleaf.base.clock import now
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, classify, fault
from gumleaf.base.text import count, printable
from gumleaf.enduro import wire
from gumleaf.enduro.wire import Json
from gumleaf.enduro.workflows import POSTBATCH, POSTSTORE, PREPROCESS
from gumleaf.flows.enduro import Answer, postbatch, poststorage, preprocessing
from gumleaf.flows.runtime.engine import engine
from gumleaf.ingest.enduro.batches import EndedBatch, Member
from gumleaf.ingest.inbox.tickets import Decision
from gumleaf.model.actors import Actor, acting_as
from gumleaf.service.connection import connected


class Activities:
    def __init__(self, home: Home) -> None:
        self._home = home

    @activity.defn(name=PREPROCESS)
    async def preprocess(self, params: Any, accepted_at: str | None, reviewed: str | None = None) -> Json:
        return await self._watched(partial(self._preprocess, params, accepted_at, reviewed))

    @activity.defn(name=POSTSTORE)
    async def poststore(self, params: Any) -> Json:
        return await self._watched(partial(self._poststore, params))

    @activity.defn(name=POSTBATCH)
    async def postbatch(self, params: Any) -> Json:
        return await self._watched(partial(self._postbatch, params))

    def _preprocess(self, payload: object, accepted_at: str | None, reviewed: str | None) -> Json:
        params = wire.PreprocessingParams.model_validate(payload or {})
        decision = None
        if accepted_at:  # Enduro does not say who answered.
            at = datetime.fromisoformat(accepted_at)
            decision = Decision(
                accepted=True, by="a user of Enduro", reason=f"Answered {wire.CONTINUE} in Enduro", at=at
            )
        sip_id, name = str(params.sip_id or ""), printable(params.sip_name or "")[:255]
        with acting_as(Actor(printable(params.submitted_by)[:300])):
            path, home = params.relative_path or "", self._home
            ran = engine().invoke(preprocessing, home, path, sip_id, name, Answer(decision, reviewed), str(home.path))
        decision = decision and decision.model_copy(update={"codes": ran.doubts})
        facts = {
            "sip_id": sip_id,
            "sip_name": name,
            "files": ran.files,
            "bytes": ran.bytes,
            "virus_scan": ran.virus_scan,
        }
        result = wire.from_flow(
            ran, {wire.PREPROCESSING_KEY: facts | {"review": decision and decision.model_dump(mode="json")}}
        )
        if ran.outcome == "held":
            question = wire.listing(f"{count(ran.problem_count, 'file')} to review.", ran.problems, ran.problem_count)
            return result | {"Question": question, "About": ran.to_review}
        return result | {"RelativePath": ran.bag or ""}

    def _poststore(self, payload: object) -> Json:
        params = wire.PoststorageParams.model_validate(payload or {})
        earlier = (params.custom_metadata or {}).get(wire.PREPROCESSING_KEY)
        earlier = earlier if isinstance(earlier, dict) else {}
        decision = Decision.model_validate(earlier["review"]) if earlier.get("review") else None
        sender = printable(params.submitted_by)[:300] + (
            f", as SIP {earlier['sip_id']}" if earlier.get("sip_id") else ""
        )
        name = str(earlier.get("sip_name") or "")
        with acting_as(Actor(sender)):
            ran = engine().invoke(
                poststorage, self._home, str(params.aip_uuid), name, Answer(decision), str(self._home.path)
            )
        facts = {key: getattr(ran, key) for key in ("outcome", "asset_id", "version", "revision", "virus_scan")}
        return wire.from_flow(ran, {wire.POSTSTORAGE_KEY: facts})

    def _postbatch(self, payload: object) -> Json:
        params = wire.PostbatchParams.model_validate(payload or {})
        sips = (
            Member(str(one.uuid), printable(one.name or "")[:255], str(one.aip_uuid) if one.aip_uuid else None)
            for one in params.sips or ()
        )
        batch = EndedBatch(printable(params.batch.identifier or "")[:255], tuple(sips))
        with acting_as(Actor(printable(params.submitted_by)[:300])):
            ran = engine().invoke(postbatch, self._home, str(params.batch.uuid), batch, str(self._home.path))
        return wire.of_a_batch(ran)

    async def _watched(self, work: Callable[[], Json]) -> Json:
        stop = threading.Event()

        def unless_stopped(*_: object) -> None:
            if stop.is_set():
                raise fault(Code.INTERRUPTED, "Temporal cancelled this work.")

        def guarded() -> Json:
            try:
                with connected(self._home), progress.listen(unless_stopped):
                    return work()
            except ValidationError as error:
                return wire.system_error("Init", wire.invalid(error), now())
            except Exception as error:
                return wire.system_error("Fatal", str(classify(error)), now())

        running = asyncio.ensure_future(asyncio.to_thread(guarded))
        try:
            while not running.done():
                activity.heartbeat()  # Its answer is also how we learn that the child was cancelled or terminated.
                await asyncio.wait([running], timeout=0.5)
        except asyncio.CancelledError:
            stop.set()
            with suppress(asyncio.CancelledError):
                await asyncio.shield(running)
            raise
        return running.result()
