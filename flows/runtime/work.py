"""What an operation of many items says of itself, so that its items can be shared out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, ClassVar, Generic, NamedTuple, ParamSpec, TypeVar

from attrs import frozen
from prefect import Flow

from gumleaf.base.home import Home
from gumleaf.base.problems import GumleafError, Problem
from gumleaf.flows.runtime.engine import engine
from gumleaf.flows.runtime.placing import Place
from gumleaf.flows.runtime.run import Run
from gumleaf.model.operation import Operation, type_arguments

Order = TypeVar("Order", bound=Operation[Any])
Item = TypeVar("Item")
Result = TypeVar("Result")
P = ParamSpec("P")
T = TypeVar("T")


class Entry(NamedTuple):
    key: str
    """An item whose key the job has already is left out."""
    item: Any = None
    result: Any = None
    """In place of an item, where there is nothing to do."""


@frozen(kw_only=True)
class Notes:
    """What planning has found, and the job's ending needs."""

    lines: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()


@frozen
class Plan:
    entries: Iterable[Entry]
    notes: Notes = Notes()
    max_seconds: float | None = None
    max_bytes: int | None = None
    """Once either is spent, no further item is begun. Such a plan is read only as far as it is needed."""

    @property
    def has_a_budget(self) -> bool:
        return self.max_seconds is not None or self.max_bytes is not None


@frozen
class Round:
    entries: Sequence[Entry]
    """Each takes the place of the item with its key, if the job has one."""
    pause: float = 0
    """Seconds before it begins."""


@frozen
class Turn:
    """One item's place in its job."""

    home: Home
    job_id: str
    jobs_run_id: str
    ingest_id: str
    """The same in every try, so that a later one finds what an earlier one has stored."""
    asked: datetime

    def invoke(self, flow: Flow[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """As a child of the job's run."""
        return engine().invoke_at(Place(parent=self.jobs_run_id, job_id=self.job_id), flow, self.home, *args, **kwargs)


class Work(Generic[Order, Item, Result]):
    """The job's run has one, and so has each part. Items and results travel as JSON, by these types."""

    label: ClassVar[str]
    has_a_result_for_every_item: ClassVar[bool] = False
    """Also for those that it was stopped before. Otherwise stopping it raises."""
    items_are_assets: ClassVar[bool] = False
    """Each is an asset id, and fails unless the asker is staff of it when its turn comes."""
    may_repeat_items: ClassVar[bool] = False
    """Quick items are then taken by the handful, for `shortcut`. If their process dies, all are done again."""

    def __init__(self, run: Run, order: Order) -> None:
        self.run, self.order, self.repository = run, order, run.repository
        _, self.item_type, self.result_type = type_arguments(type(self))

    @staticmethod
    def of(run: Run, order: Operation[Any]) -> "Work[Any, Any, Any]":
        """The order's flow must have been imported."""
        kinds: dict[type, Any] = {type_arguments(kind)[0]: kind for kind in Work.__subclasses__()}
        work: Work[Any, Any, Any] = kinds[type(order)](run, order)
        return work

    @property
    def needs_processes(self) -> bool:
        """Whether the job's run gives its items to warm processes. Its tasks must then be fit to be pickled."""
        return False

    def plan(self) -> Plan:
        raise NotImplementedError

    def shortcut(self, items: Sequence[Item]) -> Mapping[Item, Result]:
        """The results of those items that it is quicker to do together. Each of the others gets its task."""
        return {}

    def task(self, item: Item, turn: Turn) -> Callable[[], Result]:
        raise NotImplementedError

    def failed(self, item: Item, error: GumleafError) -> Result:
        raise NotImplementedError

    def next_round(self, results: Callable[[], Mapping[str, Result]]) -> Round | None:
        """Asked whenever every item has its result. These are by key."""
        return None

    def is_a_fault(self, result: Result) -> bool:
        """Of the system, so that another machine or a later try may do better."""
        return getattr(result, "outcome", None) in ("error", "unchecked")
