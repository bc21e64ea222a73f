"""`gumleaf jobs`."""

from typing import TYPE_CHECKING, Annotated

import typer

from gumleaf.cli.options import Json, archive

if TYPE_CHECKING:
    from gumleaf.api import Archive
    from gumleaf.model.jobs import Job

app = typer.Typer()
_MAX_SHOWN = 20


@app.command()
def jobs(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[[cancel] JOB]", help="A job's id, or its first few characters.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most jobs to list.")] = 20,
    as_json: Json = False,
) -> None:
    """List the jobs with their progress, show one, or cancel one.

    \b
    Examples:
      gumleaf jobs
      gumleaf jobs 3f2a9c1e
      gumleaf jobs cancel 3f2a9c1e
    """
    from gumleaf.cli import output

    with archive() as opened:
        match words or []:
            case []:
                found = opened.jobs(limit=limit)
                return output.emit(found) if as_json else _list(found, found.total)
            case ["cancel", job_id]:
                job = opened.cancel_job(job_id)
            case [job_id] if job_id != "cancel":
                job = opened.job(job_id)
            case _:
                raise typer.BadParameter("Give one job, or `cancel` and one job.", param_hint="JOB")
        return output.emit([job]) if as_json else _show(opened, job)


def _list(found: "list[Job]", total: int) -> None:
    from attrs import evolve

    from gumleaf.cli import output

    columns = ["job_id", "created", "name", "actor", "outcome", "progress", "summary"]
    output.table([evolve(job, job_id=job.job_id[:8]) for job in found], columns)
    if total > len(found) or not found:
        typer.echo(f"and {total - len(found):,} more; raise --limit" if found else "There are no jobs.")


def _show(opened: "Archive", job: "Job") -> None:
    from contextlib import suppress

    from gumleaf.base.problems import GumleafError, UsageError
    from gumleaf.base.text import printable
    from gumleaf.cli import output

    output.headline(job.outcome, f"{job.name} for {job.actor}, {job.progress}")
    facts = {"Job": job.job_id, "Run": job.flow_run_id, "Workers": ", ".join(job.workers), "Result": job.summary}
    rows = []
    with suppress(GumleafError, UsageError):  # The summary says what has become of it.
        _, result = opened.job_result(job.job_id)
        facts["Receipt"], rows = getattr(result, "receipt", None), result if isinstance(result, list) else []
    for name, value in facts.items():
        if value:
            typer.echo(f"  {name:<8} {printable(str(value))}")
    for row in [row for row in rows if row.problems and row.outcome != "cancelled"][:_MAX_SHOWN]:
        output.headline(row.outcome, row.external_id or getattr(row, "sip", None) or row.asset_id or "storage")
        output.problems(row.problems[:_MAX_SHOWN])
