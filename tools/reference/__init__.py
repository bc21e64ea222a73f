"""Writes `docs/reference/` from the source. `make docs` runs it, and a test fails when a page is stale."""

from pathlib import Path

from tools.reference import (
    commands,
    deployments,
    fields,
    formats,
    layers,
    loader,
    methods,
    metrics,
    problems,
    records,
    results,
    retries,
    routes,
    settings,
)

FOLDER = Path(__file__).parents[2] / "docs/reference"
_NOTE = "<!-- `make docs` writes this page from the source. Change that, and not this. -->"


def pages() -> dict[Path, str]:
    for_users = commands, settings, problems, formats, fields, metrics, retries
    for_programmers = results, methods, routes, deployments, loader, records, layers
    return {
        FOLDER / f"{part.__name__.rpartition('.')[2]}.md": "\n\n".join([_NOTE, *part.paragraphs()]) + "\n"
        for part in (*for_users, *for_programmers)
    }
