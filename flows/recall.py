"""The recall of a whole location."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property, partial

from attrs import evolve

from gumleaf.base.problems import GumleafError, SystemFault
from gumleaf.base.text import count, size
from gumleaf.flows.runtime.declaring import flow_of
from gumleaf.flows.runtime.endings import Ending, end
from gumleaf.flows.runtime.history import name_for
from gumleaf.flows.runtime.run import Run
from gumleaf.flows.runtime.sharing import shared_out
from gumleaf.flows.runtime.work import Entry, Plan, Turn, Work
from gumleaf.jobs import waking
from gumleaf.model.results import RecallResult
from gumleaf.operations import Recall
from gumleaf.preservation import recalling, reconciling
from gumleaf.storage import late_note, ocfl
from gumleaf.storage.backend import Backend
from gumleaf.storage.locations import NO_ARCHIVE, Locations


@flow_of(Recall)
def recall(order: Recall, home: str | None) -> RecallResult:
    with Run(home) as run:
        run.open()
        parts = shared_out(work := Recalling(run, order)).results
        problems = list(dict.fromkeys(problem for one in parts for problem in one.problems))
        result = RecallResult(
            outcome="error" if problems else "sized" if order.dry_run else "waiting",
            location=work.backend.name,
            assets=sum(one.assets for one in parts),
            files=sum(one.files for one in parts),
            bytes=sum(one.bytes for one in parts),
            whole_until=late_note.whole_until(work.backend),
            job_id=None if order.dry_run else waking.audit_of_the_recalled(run.repository),
            problems=problems,
        )
        summary = f"{count(result.files, 'cold file')} with {size(result.bytes)}, of {count(result.assets, 'asset')}"
        return end(run, result, Ending(name_for(result.outcome), summary, failed=bool(problems)))


class Recalling(Work[Recall, str, RecallResult]):
    """An item is one of the location's top folders. A file that a warm location has is left out."""

    label = "Listing cold files"

    @cached_property
    def backend(self) -> Backend:
        return self.repository.backend_named(self.order.location)

    @cached_property
    def _everywhere(self) -> Locations:
        everywhere = self.repository.locations().with_late
        if self.backend not in everywhere.up:
            raise SystemFault([*everywhere.away, *everywhere.down] or [NO_ARCHIVE])
        return everywhere

    @property
    def _alone(self) -> Locations:
        return evolve(self._everywhere, up=(self.backend,))

    def plan(self) -> Plan:
        return Plan([Entry(folder, folder) for folder in reconciling.top_folders(self._alone)])

    def task(self, item: str, turn: Turn) -> Callable[[], RecallResult]:
        return partial(self._recalled, item)

    def _recalled(self, folder: str) -> RecallResult:
        cold = defaultdict[str | None, dict[str, int]](dict)
        warm = [
            one.walk(folder)
            for one in self._everywhere.up
            if one is not self.backend and one.name not in self.repository.cold_names
        ]
        for path, said in self.backend.cold_files(folder).items():
            if "/logs/" not in path and not any(sizes.get(path) == said.size for sizes in warm):
                cold[ocfl.asset_in(f"{folder}/{path}")][f"{folder}/{path}"] = said.size
        assets = reconciling.stored_in(self._alone, folder)
        for asset_id in () if self.order.dry_run else assets:
            recalling.ask(self.repository, asset_id, [(self.backend, key) for key in cold[asset_id]])
        sizes = [size for asset_id in assets for size in cold[asset_id].values()]
        return RecallResult(outcome="sized", location="", assets=len(assets), files=len(sizes), bytes=sum(sizes))

    def failed(self, item: str, error: GumleafError) -> RecallResult:
        return RecallResult(outcome="error", location="", problems=list(error.problems))
