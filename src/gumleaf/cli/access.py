"""`gumleaf audience`, `restrict` and `explain`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from gumleaf.cli.options import EitherId, Json, archive

if TYPE_CHECKING:
    from gumleaf.model.results import CurationResult

app = typer.Typer()


@app.command()
def audience(
    id: EitherId,
    audience: Annotated[str, typer.Argument(metavar="WHO", help="staff, readers, public, or inherit.")],
    masters: Annotated[bool, typer.Option("--masters", help="The public may download the stored files.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list what would become public.")] = False,
    as_json: Json = False,
) -> None:
    """Say whom an asset or a collection is for. To anyone else it is unknown.

    With --dry-run, it counts the files whose names and whose content would be public, and of the latter those with
    personal data and those not read in full.

    \b
    Examples:
      gumleaf audience harbour readers
      gumleaf audience harbour public --dry-run
      gumleaf audience letters-1 inherit
    """
    if not dry_run:
        with archive() as opened:
            result = opened.set_audience(id, audience, masters=masters)
        curated(result, as_json, with_audience=True)
        if result.audience == "public" and not as_json:
            _say_if_the_site_is_off(opened.home)
        return
    from gumleaf.catalogue.publishing import Foreseen
    from gumleaf.cli import listing

    if audience.strip().lower() != "public":
        raise typer.BadParameter("It is for the audience public.", param_hint="--dry-run")
    columns = ["external_id", "files", "open_files", "with_personal_data", "unread", "title"]
    listing.show(archive().if_public(id), "json" if as_json else "table", Foreseen, columns, "entry", 0)


@app.command()
def links(
    id: Annotated[str | None, typer.Argument(metavar="[ID]", help="Only what is in and below this.")] = None,
    system: Annotated[
        Literal["atom", "archivesspace"] | None, typer.Option("--for", help="In the columns that its import takes.")
    ] = None,
) -> None:
    """List the addresses of what is public, as CSV.

    \b
    Example:
      gumleaf links harbour --for archivesspace > objects.csv
    """
    import sys

    from gumleaf.access.links import Link, as_csv
    from gumleaf.cli import listing

    found = archive().links(id)
    if system is None:
        return listing.as_csv(found, Link)
    sys.stdout.writelines(as_csv(system, found))


@app.command()
def restrict(
    id: EitherId,
    reason: Annotated[str, typer.Option(help="Why. Only staff read it.")] = "",
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Its last day. Default: no end.")] = None,
    path: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Only this file or folder. Repeatable.")
    ] = None,
    hide: Annotated[bool, typer.Option("--hide", help="Hide its name and description too.")] = False,
    lift: Annotated[bool, typer.Option("--lift", help="End a restriction of its own.")] = False,
    which: Annotated[
        list[str] | None, typer.Option(metavar="RESTRICTION", help="The one to lift, by its id in `show`. Repeatable.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Lift all of its own restrictions.")] = False,
    as_json: Json = False,
) -> None:
    """Keep a collection, an asset, a folder or a file from being retrieved.

    It lasts through its last day, in UTC. To change that day, restrict again with the same reason and path. That gives
    it a new id, so a lift that was meant for the old term ends nothing, and it never shows what was hidden.
    Restrictions for different reasons add up. Where there are several, --lift needs --which or --all.

    \b
    Examples:
      gumleaf restrict letters-1 --until 2040-12-31 --reason "Donor agreement"
      gumleaf restrict letters-1 --path medical --hide --reason "Names of patients"
      gumleaf restrict letters-1 --lift
      gumleaf restrict letters-1 --lift --which 3fa94c07b1de
    """
    with archive() as opened:
        named = " ".join(which) if which else None
        done = opened.restrict(id, reason, until=until, lift=lift, which=named, all=every, path=path or None, hide=hide)
        curated(done, as_json, *path or (), "hidden from all but staff" * hide)


@app.command()
def explain(
    id: EitherId,
    name: Annotated[str | None, typer.Option("--as", metavar="NAME", help="An account. Default: the public.")] = None,
    path: Annotated[str | None, typer.Option("--path", metavar="PATH", help="Only this file or folder.")] = None,
    as_json: Json = False,
) -> None:
    """Say what someone may see of an asset and do with it, and why.

    The actions are: see its description; find it in searches, lists and totals; see-file, search-text and download, for
    a file's name, words and bytes; override a restriction; see-history; and deposit a new version. Of several files, it
    says partly if that is allowed for only some.

    \b
    Examples:
      gumleaf explain letters-1 --as rhea
      gumleaf explain letters-1 --as rhea --path medical/notes.txt
    """
    from gumleaf.base.text import printable
    from gumleaf.cli import output

    answers = archive().explain(id, name, path)
    if as_json:
        return output.emit(answers)
    for one in answers:
        answer = "partly" if one.is_partial else "yes" if one.allowed else "no"
        typer.echo(f"{one.action:12} {answer:7} {printable(one.because)}")
    return None


def curated(result: "CurationResult", as_json: bool, *details: str, with_audience: bool = False) -> None:
    from gumleaf.cli import output

    if as_json:
        output.emit([result])
    else:
        said = result.external_id, *details, result.term, f"for {result.audience}" * with_audience
        output.headline(result.outcome, ", ".join(filter(None, said)))
        output.problems(result.warnings)


def _say_if_the_site_is_off(home: Path) -> None:
    from gumleaf.base import settings
    from gumleaf.base.home import Home

    if settings.load(Home.at(home)).public.url is None:
        typer.echo("  The public site is off. To turn it on, set public.url and start `gumleaf serve` again.")
