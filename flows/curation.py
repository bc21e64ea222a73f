"""Collections, audiences and restrictions."""

from gumleaf import policy
from gumleaf.access import books
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Problem, UsageError
from gumleaf.base.text import one_line, unless_blank
from gumleaf.catalogue import lookup
from gumleaf.curation import audiences, collections, granting, keeping, restricting
from gumleaf.curation.curator import Curator, Done, asset_id_of
from gumleaf.flows.runtime import reports
from gumleaf.flows.runtime.declaring import flow_of
from gumleaf.flows.runtime.endings import Ending, end
from gumleaf.flows.runtime.history import name_for
from gumleaf.flows.runtime.run import Run
from gumleaf.model.curation import Audience, is_wider, term_of
from gumleaf.model.edits import selection
from gumleaf.model.results import CurationResult
from gumleaf.operations import AddCollection, Move, Restrict, Retain, SetAudience, SetLegalHold
from gumleaf.policy import Principal


@flow_of(AddCollection)
def add_collection(order: AddCollection, home: str | None) -> CurationResult:
    with Run(home) as run:
        parent, curator = unless_blank(order.parent), _curator(run)
        done = collections.add(
            curator, run.principal, order.id, order.title, parent, order.audience, may_retitle=order.retitle
        )
        return _finish(run, done)


@flow_of(Move)
def move(order: Move, home: str | None) -> CurationResult:
    with Run(home) as run:
        curator = _curator(run)
        before = _audience_of(run, asset_id := asset_id_of(curator, order.id))
        granted = granting.covering(run.repository, asset_id)
        done, ended = collections.move(curator, run.principal, order.id, to := unless_blank(order.to))
        run.warnings.extend(ended)
        run.warnings.extend(from_above := restricting.remaining(curator, done[1], with_its_own=False))
        if (after := _audience_of(run, asset_id)) != before:
            run.warnings.append(Problem(Code.AUDIENCE_CHANGED, "", f"It was for {before}, and is now for {after}."))
        elif to and is_wider(after, its := _audience_of(run, asset_id_of(curator, to))):
            message = (
                f"It stays for {after}, though its collection is for {its}. Set its audience to inherit to follow."
            )
            run.warnings.append(Problem(Code.AUDIENCE_KEPT, "", message))
        run.warnings.extend(granting.gained_by_a_move(run.repository, granted, done[1].asset_id))
        if from_above or after != before:
            run.warnings.extend(restricting.take_back_dips(curator, asset_id))
        return _finish(run, done)


@flow_of(SetAudience)
def set_audience(order: SetAudience, home: str | None) -> CurationResult:
    with Run(home) as run:
        _, history = done = audiences.choose(curator := _curator(run), order.id, order.audience, order.masters)
        if (audience := _audience_of(run, history.asset_id)) != "public":
            run.warnings.extend(audiences.members_that_stay_open(curator, history, audience))
            run.warnings.extend(restricting.take_back_dips(curator, history.asset_id))
        if audience != "staff":
            run.warnings.extend(restricting.remaining(curator, history, with_its_own=True))
        return _finish(run, done)


@flow_of(Restrict)
def restrict(order: Restrict, home: str | None) -> CurationResult:
    reason = one_line(order.reason)
    paths = selection([*filter(None, [order.path]), *(order.more_paths or ())])
    named = order.restriction_ids
    if (named or order.all) and not order.lift:
        raise UsageError("Only lifting takes restrictions by their ids, or all of them.")
    if named and order.all:
        raise UsageError("Lift either the restrictions that you name, or all.")
    if order.lift and order.until:
        raise UsageError("Lifting takes no date. To change an end date, restrict it again for the same reason.")
    if order.lift and (paths or order.hide):
        raise UsageError("Lifting takes no path, and hides nothing. Name the restriction by its id.")
    if not (order.lift or reason):
        raise UsageError("A restriction needs a reason.")
    with Run(home) as run:
        curator = _curator(run)
        if order.lift:
            done = restricting.lift(curator, order.id, reason, named, is_of_all=order.all)
            run.warnings.extend(restricting.remaining(curator, done[1], with_its_own=True))
            return _finish(run, done)
        done = restricting.restrict(curator, order.id, reason, order.until, paths, order.hide)
        if order.until and order.until < now().date():
            run.warnings.append(
                Problem(Code.VALUE_AMBIGUOUS, "", f"{order.until} has passed, so this restricts nothing.")
            )
        else:
            run.warnings.extend(restricting.take_back_dips(curator, done[1].asset_id))
            run.warnings.extend(restricting.fields_that_are_hidden(curator, done[1].asset_id) if order.hide else ())
            if paths:
                run.warnings.extend(restricting.containers_left_open(curator, done[1].asset_id))
                staff = policy.visible(Principal(role="archivist"))
                run.warnings.extend(books.left_open(run.repository, staff, done[1].external_id, paths))
        return _finish(run, done, term_of(order.until))


@flow_of(SetLegalHold)
def legal_hold(order: SetLegalHold, home: str | None) -> CurationResult:
    reason = one_line(order.reason)
    if not (order.lift or reason):
        raise UsageError("A legal hold needs a reason.")
    if order.which is not None and not (order.lift and order.which.strip()):
        raise UsageError("Only ending a hold takes its id.")
    with Run(home) as run:
        if order.lift:
            which = order.which and order.which.strip().lower()
            done = keeping.end_hold(_curator(run), run.actor, order.id, reason, which)
            run.warnings.extend(keeping.remaining(run.repository, run.principal, done[1].asset_id))
            return _finish(run, done)
        done = keeping.hold(_curator(run), order.id, reason)
        run.warnings.extend(keeping.too_late_for(run.repository, done[1].asset_id))
        return _finish(run, done)


@flow_of(Retain)
def retain(order: Retain, home: str | None) -> CurationResult:
    reason = one_line(order.reason)
    if order.until if order.lift else not (order.until and reason):
        raise UsageError("A retention needs a last day and a reason, and taking it away takes no day.")
    with Run(home) as run:
        if order.until and order.until < now().date():
            run.warnings.append(Problem(Code.VALUE_AMBIGUOUS, "", f"{order.until} has passed, so this is due at once."))
        done = keeping.retain(_curator(run), order.id, order.until, reason)
        run.warnings.extend(keeping.remaining(run.repository, run.principal, done[1].asset_id) if order.lift else ())
        return _finish(run, done, term_of(order.until) if order.until else "")


def _audience_of(run: Run, asset_id: str) -> Audience:
    with run.repository.catalogue.reading() as connection:
        return lookup.audience_of(connection, policy.visible(run.principal), asset_id)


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
        audience=_audience_of(run, history.asset_id),
        flow_run_id=run.id,
    )

    def publish(final: CurationResult) -> None:
        reports.event(f"gumleaf.curate.{outcome}", final.asset_id, final.external_id, final.as_dict())

    return end(run, result, Ending(name_for(outcome), f"Version {result.version}, revision {result.revision}"), publish)
