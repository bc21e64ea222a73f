"""Collections and restrictions."""

from datetime import date

from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Problem, UsageError
from gumleaf.base.text import printable
from gumleaf.curation import collections, restricting
from gumleaf.curation.collections import Done
from gumleaf.curation.curator import Curator
from gumleaf.flows.runtime import reports
from gumleaf.flows.runtime.endings import Ending, end, name_for
from gumleaf.flows.runtime.engine import archive_flow
from gumleaf.flows.runtime.run import Run
from gumleaf.model.curation import term_of
from gumleaf.model.results import CurationResult


@archive_flow("add-collection", lambda parameters: f"add collection {printable(str(parameters['id']))[:200]}")
def add_collection(
    id: str, title: str, parent: str | None = None, home: str | None = None, retitle: bool = True
) -> CurationResult:
    """Adds a collection, or gives one that exists a new title.

    Args:
        id: Its id, which no asset may have.
        title: Its title.
        parent: The collection that it lies in. Empty for none.
        home: The archive's folder. Empty for the worker's GUMLEAF_HOME.
        retitle: Give a collection that has this id the title. Otherwise an id in use is refused.
    """
    with Run(home) as run:
        return _finish(run, collections.add(_curator(run), id, title, _given(parent), may_retitle=retitle))


@archive_flow("move", lambda parameters: f"move {printable(str(parameters['id']))[:200]}")
def move(id: str, to: str | None = None, home: str | None = None) -> CurationResult:
    """Puts an asset or a collection into a collection. From then on, that one's restrictions apply to it.

    Args:
        id: The asset or the collection to move.
        to: The collection. Empty to take it out of any.
        home: The archive's folder. Empty for the worker's GUMLEAF_HOME.
    """
    with Run(home) as run:
        done, ended = collections.move(curator := _curator(run), id, _given(to))
        run.warnings.extend(ended)
        run.warnings.extend(from_above := restricting.remaining(curator, done[1], with_its_own=False))
        if from_above:
            run.warnings.extend(restricting.take_back_dips(curator, done[1].asset_id))
        return _finish(run, done)


@archive_flow("restrict", lambda parameters: f"restrict {printable(str(parameters['id']))[:200]}")
def restrict(
    id: str,
    reason: str = "",
    until: date | None = None,
    lift: bool = False,
    home: str | None = None,
    which: str | None = None,
    all: bool = False,
) -> CurationResult:
    """Restricts an asset or a collection, or lifts its restrictions.

    Args:
        id: The asset or the collection.
        reason: Why. Whoever is refused reads it, and the log keeps it.
        until: The last day of the restriction, in UTC. Empty for no end.
        lift: End a restriction of its own, whether a command or a SIP has set it. Of several, say which.
        home: The archive's folder. Empty for the worker's GUMLEAF_HOME.
        which: The id of the restriction to lift, as `show` gives it. Part several by spaces or commas.
        all: Lift all of its own restrictions.
    """
    reason, named = printable(" ".join(reason.split())), printable((which or "").replace(",", " ")).lower().split()
    if (named or all) and not lift:
        raise UsageError("Only lifting takes restrictions by their ids, or all of them.")
    if named and all:
        raise UsageError("Lift either the restrictions that you name, or all.")
    if lift and until:
        raise UsageError("Lifting takes no date. To change an end date, restrict it again for the same reason.")
    if not (lift or reason):
        raise UsageError("A restriction needs a reason.")
    with Run(home) as run:
        curator = _curator(run)
        if lift:
            done = restricting.lift(curator, id, reason, named, is_of_all=all)
            run.warnings.extend(restricting.remaining(curator, done[1], with_its_own=True))
            return _finish(run, done)
        done = restricting.restrict(curator, id, reason, until)
        if until and until < now().date():
            run.warnings.append(Problem(Code.VALUE_AMBIGUOUS, "", f"{until} has passed, so this restricts nothing."))
        else:
            run.warnings.extend(restricting.take_back_dips(curator, done[1].asset_id))
        return _finish(run, done, term_of(until))


def _given(id: str | None) -> str | None:
    """As typed into a form."""
    return id if id and id.strip() else None


def _curator(run: Run) -> Curator:
    repository = run.open_and_recover()
    return Curator(repository, repository.locations(set_up=True), run.id, run.actor.name, run.warnings)


def _finish(run: Run, done: Done, term: str = "") -> CurationResult:
    outcome, history = done
    result = CurationResult(
        outcome=outcome,
        external_id=history.external_id,
        asset_id=history.asset_id,
        version=history.head.version,
        revision=history.head.revision,
        term=term,
        flow_run_id=run.id,
    )

    def publish(final: CurationResult) -> None:
        reports.event(f"gumleaf.curate.{outcome}", final.asset_id, final.external_id, final.as_dict())

    return end(run, result, Ending(name_for(outcome), f"Version {result.version}, revision {result.revision}"), publish)
