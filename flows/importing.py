"""Takes over the AIPs of an Archivematica Storage Service. Each is a run of the loader."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from attrs import evolve, frozen

from gumleaf import policy
from gumleaf.base.problems import Code, GumleafError, Problem, SystemFault
from gumleaf.catalogue import arrivals
from gumleaf.curation.collections import to_add_to
from gumleaf.flows.batch import end_with_a_receipt, receipt_named
from gumleaf.flows.loader import load_request
from gumleaf.flows.runtime.declaring import flow_of
from gumleaf.flows.runtime.run import Run, open_repository
from gumleaf.flows.runtime.sharing import shared_out
from gumleaf.flows.runtime.work import Entry, Plan, Round, Turn, Work
from gumleaf.ingest import downloading
from gumleaf.ingest.archivematica import address, listing, reconciling
from gumleaf.ingest.archivematica.download import Fetching
from gumleaf.ingest.archivematica.service import Package
from gumleaf.ingest.request import by_path
from gumleaf.model import actors
from gumleaf.model.results import BatchResult, IngestResult, failure_of, without_a_run
from gumleaf.operations import ImportArchivematica
from gumleaf.policy import Principal
from gumleaf.reporting import receipts
from gumleaf.sip.model import Given

_MAX_LATER_LISTINGS = 3
_KEPT_CHANGING = "The list of packages kept changing while it was read, so some may be missing here. Import again."


@flow_of(ImportArchivematica)
def import_archivematica(order: ImportArchivematica, home: str | None) -> BatchResult:
    wanted = receipt_named(order.receipt)
    with Run(home) as run:
        repository, work = run.open_and_recover(), Importing(run, order)
        url = work.source().url
        target = receipts.place_for(repository.home, run.id, wanted)
        result = BatchResult(shared_out(work).results)
        if work.problems:
            result.append(without_a_run("error", url, None, work.problems))
        return end_with_a_receipt(run, result, url, target, is_dry_run=order.dry_run)


@frozen
class Aip:
    uuid: str
    name: str
    held_as: tuple[str, ...]
    """The ingests by which earlier imports have left it waiting for review."""


class Importing(Work[ImportArchivematica, Aip, IngestResult]):
    label = "Importing AIPs"
    has_a_result_for_every_item = True

    def __init__(self, run: Run, order: ImportArchivematica) -> None:
        super().__init__(run, order)
        self.problems: tuple[Problem, ...] = ()
        """Of the latest listing."""
        self._failures = Counter[str]()
        self._pauses, self._listings = 0, 0
        self._waits_until: float | None = None

    @property
    def needs_processes(self) -> bool:
        return not self.order.dry_run

    def source(self) -> address.Source:
        return address.chosen(self.repository.settings, self.run.actor, self.order.url, self.order.user)

    def plan(self) -> Plan:
        if collection := self.order.collection_id:
            to_add_to(self.repository, self.repository.locations(), self.run.principal, collection)
        return Plan(list(self._listed()))

    def _listed(self) -> Iterator[Entry]:
        with self.source().opened() as service:
            found = listing.of(service, self.repository.settings.archivematica.retry_seconds)
        self.problems = () if found.is_complete else (Problem(Code.SOURCE_BUSY, "", _KEPT_CHANGING),)
        held = reconciling.held_by_uuid(self.repository.home)
        for one in found.packages:
            if result := reconciling.left_out(one):
                yield Entry(one.uuid, result=result)
            else:
                yield Entry(one.uuid, Aip(one.uuid, one.name, tuple(held.get(one.uuid, ()))))

    def task(self, item: Aip, turn: Turn) -> Callable[[], IngestResult]:
        return partial(_imported, item, self.order, turn)

    def failed(self, item: Aip, error: GumleafError) -> IngestResult:
        return without_a_run(failure_of(error), item.name, item.uuid, error.problems)

    def is_a_fault(self, result: IngestResult) -> bool:
        return super().is_a_fault(result) and _code(result) not in (Code.SOURCE_ON_TAPE, Code.SOURCE_NOT_STORED)

    def next_round(self, results: Callable[[], Mapping[str, IngestResult]]) -> Round | None:
        """AIPs on tape are tried again in a later round. So none holds up another, and all are recalled together."""
        so_far = results()
        return self._to_try_again(so_far) or (None if self.order.dry_run else self._come_since(so_far))

    def _to_try_again(self, results: Mapping[str, IngestResult]) -> Round | None:
        settings = self.repository.settings.archivematica
        self._waits_until = self._waits_until or time.monotonic() + 60 * settings.tape_minutes
        left = self._waits_until - time.monotonic()
        self._failures.update(busy := [uuid for uuid, one in results.items() if _code(one) == Code.SOURCE_BUSY])
        again = [uuid for uuid in busy if self._failures[uuid] < listing.TRIES]
        on_tape = [uuid for uuid, one in results.items() if _code(one) == Code.SOURCE_ON_TAPE and left > 0]
        if not (again or on_tape):
            return None
        self._pauses += 1
        pause = downloading.pause_before(self._pauses, settings.retry_seconds)
        held = reconciling.held_by_uuid(self.repository.home)
        entries = [Entry(one, Aip(one, results[one].sip, tuple(held.get(one, ())))) for one in (*again, *on_tape)]
        return Round(entries, pause if again else min(pause, left))

    def _come_since(self, results: Mapping[str, IngestResult]) -> Round | None:
        """An import may take weeks, and is reconciled with the list as it is at the end."""
        self.problems = (Problem(Code.CANCELLED, "", "It was stopped before the packages were listed once more."),)
        try:
            listed = list(self._listed())
        except SystemFault as error:
            said = f"The packages could not be listed at the end, so later ones may be missing here. {error}"
            self.problems = (Problem(error.problems[0].code, "", said),)
            return None
        new = [one for one in listed if _is_news(one, results.get(one.key))]
        self._listings += 1
        if new and self._listings > _MAX_LATER_LISTINGS:
            self.problems = (Problem(Code.SOURCE_BUSY, "", _KEPT_CHANGING),)
            return None
        return Round(new) if new else None


def _code(result: IngestResult) -> Code | None:
    return result.problems[0].code if result.problems else None


def _is_news(listed: Entry, so_far: IngestResult | None) -> bool:
    return so_far is None or (_code(so_far) == Code.SOURCE_NOT_STORED and listed.result != so_far)


def _imported(item: Aip, order: ImportArchivematica, turn: Turn) -> IngestResult:
    """It reads the key from the settings itself, so that no item or call carries it."""
    repository, actor = open_repository(turn.home.path), actors.acting()
    settings, name = repository.settings, item.name
    chosen = address.chosen(settings, actor, order.url, order.user)
    scope = policy.visible(Principal.of(actor, settings))
    with chosen.opened() as service, repository.scratch_folder() as work:
        if result := reconciling.left_out(package := service.package(item.uuid)):
            return result
        fetching = Fetching(service, chosen.url, package, work, settings.limits)
        result = reconciling.known_here(repository, scope, name, fetching.origin, turn.ingest_id)
        given = Given(item.uuid, collection=order.collection_id, audience=order.audience)
        held_as = (*item.held_as, turn.ingest_id)
        result = result or reconciling.still_held(turn.home, name, fetching.origin, given, held_as)
        if result or order.dry_run:
            return result or _to_be_downloaded(package, fetching)
        origin = fetching.download(path := work / name)
        request = evolve(by_path(str(path), given), origin=origin, only_if_missing=True, empty_columns=())
        request = evolve(request, ingest_id=turn.ingest_id).waiting_since(turn.asked)
        result = turn.invoke(load_request, request, name, item.uuid, str(turn.home.path))
    if result.outcome in ("duplicate", "metadata_updated") and result.asset_id:
        with repository.catalogue.writing() as connection:
            arrivals.note_duplicate(connection, result.asset_id, origin)
    return evolve(result, external_id=item.uuid)


def _to_be_downloaded(package: Package, fetching: Fetching) -> IngestResult:
    warnings = [*fetching.origin.warnings(), *fetching.origin.doubts()]
    return evolve(without_a_run("to_download", package.name, package.uuid, warnings=warnings), bytes=package.size or 0)
