"""Starts the jobs that nobody asks for, and wakes those whose cold files have come. No process waits meanwhile."""

import time
from datetime import timedelta

from attrs import evolve

from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Problem
from gumleaf.catalogue import holdings, jobs, recalls
from gumleaf.catalogue.recalls import FOR_AN_AUDIT
from gumleaf.jobs import records
from gumleaf.model.actors import Actor
from gumleaf.model.results import AuditResult
from gumleaf.operations import Audit, Replicate
from gumleaf.preservation import recalling, replicating
from gumleaf.repository import Repository
from gumleaf.storage.backend import RecallRefused

_LONGEST_PAUSE = timedelta(minutes=15)
_AT_ONCE, _SECONDS = 100, 10


def wake(repository: Repository) -> None:
    """For housekeeping."""
    with (catalogue := repository.catalogue).try_lock("waking") as is_free:
        if not is_free:
            return
        audit_of_the_recalled(repository)
        until = time.monotonic() + _SECONDS
        while time.monotonic() < until and _look_at_some(repository, until):
            pass
        with catalogue.reading() as connection:
            open_ones = jobs.open_ones(connection)
            ready = [job for job in open_ones if job.is_asleep and recalls.ready_assets(connection, job.job_id, 1)]
        for job in ready:
            with catalogue.writing() as connection:
                if (found := jobs.locked(connection, job.job_id)) and found.is_asleep:
                    jobs.change(connection, job.job_id, needs_a_run=True, flow_run_id=None, summary="")
        if all(job.operation != Replicate.permission.name for job in open_ones) and replicating.is_wanted(repository):
            with catalogue.writing() as connection:
                jobs.add(
                    connection, records.waiting(repository.home, Replicate(), Actor("replication"), records.new_id())
                )


def audit_of_the_recalled(repository: Repository) -> str | None:
    """Gives what was recalled for an audit to the one job that does those. Returns its id, while there is one."""
    new = records.waiting(repository.home, Audit(recalled=True), Actor("recall"), records.new_id())

    def is_it(job: jobs.JobRow | None) -> bool:
        return job is not None and job.input == new.input and not (job.stop or job.has_ended)

    with repository.catalogue.reading() as connection:
        if not recalls.has_any(connection, FOR_AN_AUDIT):
            return next((job.job_id for job in jobs.open_ones(connection) if is_it(job)), None)
    with repository.catalogue.lock("recalls"), repository.catalogue.writing() as connection:
        found = (job for job in jobs.open_ones(connection) if is_it(job) and is_it(jobs.locked(connection, job.job_id)))
        if (job := next(found, None)) is None:
            if not recalls.has_any(connection, FOR_AN_AUDIT):
                return None
            jobs.add(connection, job := evolve(new, needs_a_run=False, awaits_recall=True, summary=recalling.WAITS))
        recalls.hand_over(connection, FOR_AN_AUDIT, job.job_id)
    return job.job_id


def with_a_recall(repository: Repository, result: AuditResult) -> AuditResult:
    """Where its repair needs cold files. The catalogue has the asset as damaged until that is done."""
    if not (wanted := recalling.named_in(repository, result.problems)):
        return result
    try:
        recalling.ask(repository, result.asset_id, wanted)
    except RecallRefused as refusal:
        return evolve(result, problems=[*result.problems, *refusal.problems])
    others = (problem for problem in result.problems if problem.code != Code.COPY_COLD)
    problems = [*others, Problem(Code.RECALL_ASKED, "", recalling.WAITS)]
    return evolve(result, outcome="waiting", job_id=audit_of_the_recalled(repository), problems=problems)


def take_the_recalled(repository: Repository, job_id: str, asset_id: str) -> AuditResult | None:
    """None if the asset can be audited now. Files that have gone cold again since they came are asked for again."""
    backends = {backend.name: backend for backend in repository.backends}
    with repository.catalogue.writing() as connection:
        files = [
            (backends[name], key) for name, key in recalls.files_of(connection, job_id, asset_id) if name in backends
        ]
        recalls.remove(connection, job_id, asset_id)
        external_id = holdings.external_id(connection, asset_id)
    result = AuditResult(external_id=external_id, asset_id=asset_id, outcome="waiting", job_id=job_id)
    try:
        if all(recalling.is_there(repository, *file) for file in files):
            return None
        recalling.ask(repository, asset_id, files, job_id)
    except RecallRefused as refusal:
        return evolve(result, outcome="unchecked", job_id=None, problems=list(refusal.problems))
    return evolve(result, problems=[Problem(Code.RECALL_ASKED, "", recalling.WAITS)])


def _look_at_some(repository: Repository, until: float) -> bool:
    """Returns whether more are due. A recall that has expired unseen is asked for again."""
    with repository.catalogue.reading() as connection:
        due = recalls.due(connection, _AT_ONCE)
    backends = {backend.name: backend for backend in repository.backends} if due else {}
    for one in (one for one in due if time.monotonic() < until):
        try:
            is_over = one.location not in backends or recalling.is_there(repository, backends[one.location], one.key)
        except RecallRefused:  # Its job meets the refusal itself, and tells of it.
            is_over = True
        pause = min(max((now() - one.asked) / 10, recalling.FIRST_LOOK), _LONGEST_PAUSE)
        with repository.catalogue.writing() as connection:
            recalls.look_again(connection, one, None if is_over else now() + pause)
    return len(due) == _AT_ONCE
