"""A delivery of many items. Each is a run of the loader."""

import uuid
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from attrs import evolve, frozen

from gumleaf import policy
from gumleaf.base import stopping
from gumleaf.base.problems import ContentError, GumleafError, UsageError, isolated
from gumleaf.base.text import unless_blank
from gumleaf.containers import open_container
from gumleaf.containers.folder import LooseFile
from gumleaf.flows.loader import load_request
from gumleaf.flows.runtime import carrying, reports
from gumleaf.flows.runtime.declaring import flow_of
from gumleaf.flows.runtime.endings import Ending, end
from gumleaf.flows.runtime.run import Run, open_repository
from gumleaf.flows.runtime.sharing import shared_out
from gumleaf.flows.runtime.work import Entry, Notes, Plan, Turn, Work
from gumleaf.ingest import uploading
from gumleaf.ingest.batch import checksums, collections, exports, results, sources
from gumleaf.ingest.batch.items import Item
from gumleaf.ingest.batch.reconciling import Delivery
from gumleaf.ingest.plan import taken_ids
from gumleaf.ingest.request import by_path
from gumleaf.model import paths
from gumleaf.model.claims import Claim
from gumleaf.model.fields import tidied
from gumleaf.model.results import BatchResult, IngestResult, failure_of
from gumleaf.operations import Batch
from gumleaf.reporting import receipts
from gumleaf.sip.model import Given


@flow_of(Batch)
def batch(order: Batch, home: str | None) -> BatchResult:
    with Run(home) as run:
        repository, work = run.open_and_recover(), Batching(run, order)
        top, sheet = Path(work.folder), Path(work.sheet) if work.sheet else None
        target = receipts.place_for(repository.home, run.id, work.receipt, top, sheet)
        gathered = shared_out(work)
        result = BatchResult(gathered.results)
        result.columns = gathered.notes.lines
        return end_with_a_receipt(run, result, top.name, target, is_dry_run=order.dry_run)


def receipt_named(given: str | None) -> Path | None:
    if paths.is_in_s3(given or ""):
        raise UsageError("A receipt is written to a file, and not to S3.")
    return Path(place) if (place := _resolved(given)) else None


def end_with_a_receipt(run: Run, result: BatchResult, name: str, target: Path, *, is_dry_run: bool) -> BatchResult:
    scope, summary = policy.visible(run.principal), result.summary or "No items"
    result.receipt = receipts.write(run.repository.catalogue, scope, name, result, target, is_dry_run=is_dry_run)
    open_ = [one for one in result if one.outcome in receipts.OPEN]

    def publish(_: object) -> None:
        rows = ((one.sip, one.outcome, one.problems[0]) for one in open_)
        reports.summary("batch-summary", f"{summary}. The receipt: {result.receipt}", ["Item", "Outcome", "Why"], rows)

    failed = any(one.outcome != "held" for one in open_)
    state = "Incomplete" if open_ else "Valid" if is_dry_run else "Stored"
    return end(run, result, Ending(state, summary, failed), publish)


@frozen
class Delivered:
    item: Item
    place: str
    stamp: str
    claims: tuple[Claim, ...]
    still_held: IngestResult | None


class Batching(Work[Batch, Delivered, IngestResult]):
    label = "Taking items in"
    has_a_result_for_every_item = True

    def __init__(self, run: Run, order: Batch) -> None:
        super().__init__(run, order)
        folder = paths.absolute(order.folder)
        self.folder = folder.rstrip("/") if paths.is_in_s3(folder) else str(Path(folder).resolve())
        self.sheet, self.receipt = _resolved(order.sheet), receipt_named(order.receipt)
        self._collection = unless_blank(order.collection)

    @property
    def needs_processes(self) -> bool:
        return not self.order.dry_run

    def plan(self) -> Plan:
        folder, sheet = self.folder, self.sheet
        if sources.is_packed(folder):
            own = uploading.folder_of(self.repository.home, carrying.current().job_id)
            folder = str(top := sources.unpacked(self.repository, Path(folder), own))
            sheet = sheet and sources.its_own_sheet(top, sheet)
        delivery = sources.reconciled(self.repository, folder, sheet, self.receipt, self.run.work)
        collections.assign(self.repository, self.run.principal, delivery.items, self._collection)
        taken_ids.note_in(self.repository, self.run.principal, delivery.items, is_dry_run=self.order.dry_run)
        return Plan(self._entries(delivery, folder), Notes(lines=delivery.columns))

    def _entries(self, delivery: Delivery, folder: str) -> Iterator[Entry]:
        still_held = results.StillHeld(self.repository.home, self.run.principal, self.order.audience)
        hierarchy = exports.Hierarchy(delivery.items)
        for number, item in enumerate(delivery.items):
            path = delivery.folder / item.path
            hierarchy.place(item, self._collection)
            if item.problems and not (self.order.dry_run and item.exists and delivery.checksums.of(item)):
                entry = Entry(str(number), result=results.without_a_run(item, "rejected", item.problems))
            else:
                held = None if self.order.dry_run else still_held.result_for(item, path)
                place, claims = f"{folder}/{item.path}", delivery.checksums.of(item)
                entry = Entry(str(number), Delivered(item, place, sources.stamp(path), claims, held))
            if item.exported and item.exported.is_collection:
                entry = Entry(entry.key, result=entry.result or self._at_once(entry))
                hierarchy.note(item.exported, entry.result)
            yield entry

    def _at_once(self, entry: Entry) -> IngestResult:
        """A collection is stored while the batch is planned, since any worker may then take any of its members."""
        job = carrying.current()
        ingest_id = str(uuid.uuid5(uuid.UUID(job.job_id), entry.key))
        turn = Turn(self.repository.home, job.job_id, self.run.id, ingest_id, job.created)
        stopping.current().check()
        with stopping.Watch(is_one_of_many=True):
            try:
                return self.task(entry.item, turn)()
            except Exception as error:
                return self.failed(entry.item, self.run.translated(error))

    def task(self, item: Delivered, turn: Turn) -> Callable[[], IngestResult]:
        return partial(_taken_in, item, self.order, turn)

    def failed(self, item: Delivered, error: GumleafError) -> IngestResult:
        return results.without_a_run(item.item, failure_of(error), error.problems)


def _resolved(place: str | None) -> str | None:
    """Only its folder is resolved, since the file itself may be a link."""
    if (given := paths.if_given(place)) is None or paths.is_in_s3(given):
        return given
    return str(Path(given).parent.resolve() / Path(given).name)


def _taken_in(delivered: Delivered, order: Batch, turn: Turn) -> IngestResult:
    item, claims, held, verified = delivered.item, delivered.claims, delivered.still_held, 0
    if (order.dry_run or held) and not claims:
        return held or results.without_a_run(item, "valid")
    repository = open_repository(turn.home.path)
    with sources.at_hand(repository, delivered.place, delivered.stamp) as path:
        if order.dry_run or held:  # The delivery's lists may have changed since it was held.
            checked = _as_it_lies(item, path, claims)
            return checked if checked.problems or not held else held
        if claims and path.is_file() and not isinstance(open_container(path, repository.settings), LooseFile):
            for comparison in checksums.compared(path, claims):  # The loader sees only what is inside.
                if comparison.is_wrong:
                    raise ContentError((*comparison.problems, *comparison.damage))
                verified += comparison.supplied
            claims = ()
        given = Given(item.id, item.proposed_id, tidied(item.fields), claims, item.collection, order.audience)
        request = evolve(by_path(str(path), given), only_if_missing=True, empty_columns=item.empty_columns)
        request = evolve(request, ingest_id=turn.ingest_id).waiting_since(turn.asked)
        result = turn.invoke(load_request, request, request.name, item.id, str(turn.home.path))
    return results.of_item(item, evolve(result, checksums_verified=result.checksums_verified + verified))


def _as_it_lies(item: Item, path: Path, claims: tuple[Claim, ...]) -> IngestResult:
    problems, verified = list(item.problems), 0
    with isolated(problems):
        for comparison in checksums.compared(path, claims):
            problems += (*comparison.problems, *comparison.damage)
            verified += comparison.supplied
    result = results.without_a_run(item, "rejected" if problems else "valid", problems)
    return evolve(result, checksums_verified=verified)
