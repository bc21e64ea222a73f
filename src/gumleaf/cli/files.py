"""`gumleaf files`."""

from typing import Annotated, Literal

import typer

from gumleaf.cli.options import Csv, Json, Offset, RowLimit, archive, rows_to_show

app = typer.Typer()


@app.command()
def files(
    id: Annotated[str | None, typer.Argument(metavar="[ID]", help="Only this asset's files.")] = None,
    format: Annotated[str | None, typer.Option(help="A PRONOM id or MIME pattern.")] = None,
    validity: Annotated[
        Literal["intact", "damaged", "encrypted", "unchecked"] | None, typer.Option(help="Has this validity.")
    ] = None,
    risk: Annotated[
        Literal["damaged", "encrypted", "infected", "unscanned", "unidentified", "at-risk"] | None,
        typer.Option(help="Is counted under this risk in the report."),
    ] = None,
    sha256: Annotated[str | None, typer.Option(help="Has this checksum.")] = None,
    duplicates: Annotated[bool, typer.Option("--duplicates", help="Has the same bytes as another file.")] = False,
    by_products: Annotated[
        bool, typer.Option("--by-products", help="The logs and thumbnails of AIPs, in place of the holdings.")
    ] = False,
    limit: RowLimit = None,
    special: Annotated[
        bool, typer.Option("--special", help="Instead, one asset's links and what could not be stored.")
    ] = False,
    offset: Offset = 0,
    as_csv: Csv = False,
    as_json: Json = False,
) -> None:
    """List the files of each asset's latest version.

    The filters combine. Files are grouped by asset, in the order of the external ids, or of the asset ids if more than
    10,000 match. With --duplicates, equal files stand together.

    \b
    Examples:
      gumleaf files letters-1
      gumleaf files --format 'image/*' --csv > images.csv
      gumleaf files --duplicates
    """
    from gumleaf.catalogue.file_listing import ArchivedFile
    from gumleaf.catalogue.special_files import SpecialFile
    from gumleaf.cli import listing
    from gumleaf.model.results import Table

    form = listing.form(as_json=as_json, as_csv=as_csv)
    limit = rows_to_show(limit, as_json or as_csv)
    if special:
        if id is None or format or validity or risk or sha256 or duplicates or by_products:
            raise typer.BadParameter("It needs an ID, and takes no filter.", param_hint="--special")
        specials = archive().show(id, with_files=False).special_files
        rows = (
            Table(specials[offset : offset + limit if limit else None], len(specials)) if limit or offset else specials
        )
        return listing.show(
            rows, form, SpecialFile, ["path", "kind", "target", "leads_outside"], "special file", offset
        )
    found = archive().files(
        id,
        format=format,
        validity=validity,
        sha256=sha256,
        duplicates=duplicates,
        risk=risk,
        by_products=by_products,
        limit=limit,
        offset=offset,
    )
    columns = ["external_id", "path", "size", "scan", "validity", "puid"]
    asks_why = validity not in (None, "intact") or risk in ("damaged", "encrypted")
    columns.append("sha256" if duplicates else "reason" if asks_why else "format")
    return listing.show(found, form, ArchivedFile, columns, "file", offset)
