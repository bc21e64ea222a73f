"""A delivery of many items. Each is a run of the loader, in a warm worker."""

from collections.abc import Iterator
from pathlib import Path

from attrs import evolve, frozen

from gumleaf.base import settings
from gumleaf.base.home import Home
from gumleaf.base.problems import ContentError, GumleafError, isolated
from gumleaf.base.progress import Meter
from gumleaf.base.text import markdown, printable
from gumleaf.containers import open_container
from gumleaf.containers.folder import LooseFile
from gumleaf.flows.loader import load_sip
from gumleaf.flows.runtime import reports, workers
from gumleaf.flows.runtime.endings import Ending, end
from gumleaf.flows.runtime.engine import archive_flow, engine
from gumleaf.flows.runtime.run import Run
from gumleaf.ingest.batch import checksums, collections, results
from gumleaf.ingest.batch.items import Item
from gumleaf.ingest.batch.reconciling import Delivery, reconcile
from gumleaf.ingest.request import Handover, handing_over
from gumleaf.model.actors import Actor, acting_as
from gumleaf.model.claims import Claim
from gumleaf.model.results import BatchResult, IngestResult
from gumleaf.reporting import receipts

_MAX_ROWS_IN_ARTIFACT = 200


@archive_flow("batch", lambda parameters: f"batch {printable(Path(parameters['folder']).name)[:200]}")
def batch(
    folder: str,
    sheet: str | None = None,
    dry_run: bool = False,
    receipt: str | None = None,
    home: str | None = None,
    collection: str | None = None,
) -> BatchResult:
    """Takes in a delivery of many items, and writes a receipt. Run again, it stores only what is missing.

    Args:
        folder: The delivery, as the worker sees it. It is never changed.
        sheet: A CSV, XLSX or ODS file with a row for each item. Empty if each subfolder is an item.
        dry_run: Compare the sheet, the files and the delivery's checksum lists, and store nothing.
        receipt: An .html or .csv file to write. Empty for one in the archive's reports/ folder.
        home: The archive's folder. Empty for the worker's GUMLEAF_HOME.
        collection: The collection for each item whose row names none.
    """
    top, table, wanted = Path(folder.strip()).expanduser().resolve(), _typed(sheet), _typed(receipt)
    with Run(home) as run:
        repository = run.open_and_recover()
        target = receipts.place_for(repository.home, run.id, wanted, top, table)
        delivery = reconcile(top, table, wanted)
        collections.assign(repository, delivery.items, (collection or "").strip() or None)
        found = dict(_checked(delivery) if dry_run else _loaded(run, delivery))
        result = BatchResult(found[item] for item in delivery.items)
        result.columns = delivery.columns
        result.receipt = receipts.write(repository.catalogue, top.name, result, target, is_dry_run=dry_run)
        open_ = [one for one in result if one.outcome in receipts.OPEN]

        def publish(_: object) -> None:
            rows = ((one.sip, one.outcome, str(one.problems[0])) for one in open_[:_MAX_ROWS_IN_ARTIFACT])
            text = f"{markdown(result.summary)}. The receipt: {markdown(str(result.receipt))}\n\n"
            text += reports.table(["Item", "Outcome", "Why"], rows) if open_ else ""
            reports.artifact("batch-summary", text, result.summary)

        failed = any(one.outcome != "held" for one in open_)
        name = "Incomplete" if open_ else "Valid" if dry_run else "Stored"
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


def _loaded(run: Run, delivery: Delivery) -> Iterator[tuple[Item, IngestResult]]:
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
    jobs = (_Job(repository.home, delivery.folder, item, delivery.checksums.of(item), run.actor) for item in sound)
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
    actor: Actor

    def __call__(self) -> IngestResult:
        item, path, claims, verified = self.item, self.folder / self.item.path, self.claims, 0
        if claims and path.is_file() and not isinstance(open_container(path, settings.load(self.home)), LooseFile):
            for comparison in checksums.compared(path, claims):  # The loader sees only what is inside.
                if comparison.is_wrong:
                    raise ContentError((*comparison.problems, *comparison.damage))
                verified += comparison.supplied
            claims = ()
        handover = Handover(
            proposed_id=item.proposed_id, claims=claims, only_if_missing=True, empty_columns=item.empty_columns
        )
        with acting_as(self.actor), handing_over(handover):
            result = engine().invoke(
                load_sip,
                self.home,
                str(path),
                item.id,
                home=str(self.home.path),
                fields=item.fields,
                collection=item.collection,
            )
        return results.of_item(item, evolve(result, checksums_verified=result.checksums_verified + verified))
