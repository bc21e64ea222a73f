"""A delivery of many items. Each is a run of the loader, in a warm worker."""

from collections.abc import Iterator
from pathlib import Path

from attrs import evolve, frozen

from gumleaf import policy
from gumleaf.base import settings
from gumleaf.base.home import Home
from gumleaf.base.problems import ContentError, GumleafError, isolated
from gumleaf.base.progress import Meter
from gumleaf.base.text import markdown
from gumleaf.containers import open_container
from gumleaf.containers.folder import LooseFile
from gumleaf.flows.loader import load_request
from gumleaf.flows.runtime import reports, workers
from gumleaf.flows.runtime.declaring import flow_of
from gumleaf.flows.runtime.endings import Ending, end
from gumleaf.flows.runtime.engine import engine
from gumleaf.flows.runtime.run import Run
from gumleaf.ingest.batch import checksums, collections, results
from gumleaf.ingest.batch.items import Item
from gumleaf.ingest.batch.reconciling import Delivery, reconcile
from gumleaf.ingest.request import by_path
from gumleaf.model.actors import Actor, acting_as
from gumleaf.model.claims import Claim
from gumleaf.model.curation import Audience
from gumleaf.model.fields import tidied
from gumleaf.model.results import BatchResult, IngestResult
from gumleaf.operations import Batch
from gumleaf.reporting import receipts
from gumleaf.sip.model import Given

_MAX_ROWS_IN_ARTIFACT = 200


@flow_of(Batch)
def batch(order: Batch, home: str | None) -> BatchResult:
    top, table, wanted = Path(order.folder.strip()).expanduser().resolve(), _typed(order.sheet), _typed(order.receipt)
    with Run(home) as run:
        repository = run.open_and_recover()
        target = receipts.place_for(repository.home, run.id, wanted, top, table)
        delivery = reconcile(top, table, wanted)
        collections.assign(repository, run.principal, delivery.items, (order.collection or "").strip() or None)
        found = dict(_checked(delivery) if order.dry_run else _loaded(run, delivery, order.audience))
        result = BatchResult(found[item] for item in delivery.items)
        result.columns = delivery.columns
        scope = policy.visible(run.principal)
        result.receipt = receipts.write(repository.catalogue, scope, top.name, result, target, is_dry_run=order.dry_run)
        open_ = [one for one in result if one.outcome in receipts.OPEN]

        def publish(_: object) -> None:
            rows = ((one.sip, one.outcome, str(one.problems[0])) for one in open_[:_MAX_ROWS_IN_ARTIFACT])
            text = f"{markdown(result.summary)}. The receipt: {markdown(str(result.receipt))}\n\n"
            text += reports.table(["Item", "Outcome", "Why"], rows) if open_ else ""
            reports.artifact("batch-summary", text, result.summary)

        failed = any(one.outcome != "held" for one in open_)
        name = "Incomplete" if open_ else "Valid" if order.dry_run else "Stored"
        return end(run, result, Ending(name, result.summary, failed), publish)


def _typed(path: str | None) -> Path | None:
    """As typed into a form. The file itself may be a link."""
    given = Path(path.strip()).expanduser() if path and path.strip() else None
    return given and given.parent.resolve() / given.name


def _checked(delivery: Delivery) -> Iterator[tuple[Item, IngestResult]]:
    meter = Meter("Checking items", len(delivery.items))
    for item in delivery.items:
        yield item, _as_it_lies(delivery, item)
        meter.add(1)


def _as_it_lies(delivery: Delivery, item: Item) -> IngestResult:
    problems, verified = list(item.problems), 0
    with isolated(problems):
        for comparison in checksums.compared(delivery.folder / item.path, delivery.checksums.of(item)):
            problems += (*comparison.problems, *comparison.damage)
            verified += comparison.supplied
    result = results.without_a_run(item, "rejected" if problems else "valid", problems)
    return evolve(result, checksums_verified=verified)


def _loaded(run: Run, delivery: Delivery, audience: Audience | None) -> Iterator[tuple[Item, IngestResult]]:
    repository, sound = run.repository, []
    still_held = results.StillHeld(repository.home)
    for item in delivery.items:
        if item.problems:
            yield item, results.without_a_run(item, "rejected", item.problems)
        elif held := still_held.result_for(item, delivery.folder / item.path):
            checked = _as_it_lies(delivery, item)  # The delivery's lists may have changed since.
            yield item, checked if checked.problems else held
        else:
            sound.append(item)
    meter = Meter("Loading items", len(sound))
    jobs = (
        _Job(repository.home, delivery.folder, item, delivery.checksums.of(item), audience, run.actor) for item in sound
    )
    number = min(repository.settings.inbox.workers, len(sound))
    for item, answer in zip(sound, workers.shared_out(repository.home, number, jobs), strict=True):
        if isinstance(answer, GumleafError):
            answer = results.without_a_run(
                item, "rejected" if isinstance(answer, ContentError) else "error", answer.problems
            )
        yield item, answer
        meter.add(1)


@frozen
class _Job:
    home: Home
    folder: Path
    item: Item
    claims: tuple[Claim, ...]
    audience: Audience | None
    actor: Actor

    def __call__(self) -> IngestResult:
        item, path, claims, verified = self.item, self.folder / self.item.path, self.claims, 0
        if claims and path.is_file() and not isinstance(open_container(path, settings.load(self.home)), LooseFile):
            for comparison in checksums.compared(path, claims):  # The loader sees only what is inside.
                if comparison.is_wrong:
                    raise ContentError((*comparison.problems, *comparison.damage))
                verified += comparison.supplied
            claims = ()
        given = Given(item.id, item.proposed_id, tidied(item.fields), claims, item.collection, self.audience)
        request = evolve(by_path(str(path), given), only_if_missing=True, empty_columns=item.empty_columns)
        with acting_as(self.actor):
            result = engine().invoke(load_request, self.home, request, request.name, item.id, str(self.home.path))
        return results.of_item(item, evolve(result, checksums_verified=result.checksums_verified + verified))
