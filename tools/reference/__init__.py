"""Writes `docs/reference/` from the source. `make docs` runs it, and a test fails when a page is stale."""

from pathlib import Path

from tools.reference import (
    commands,
    deployments,
    fields,
    formats,
    layers,
    methods,
    metrics,
    problems,
    records,
    results,
    routes,
    settings,
)

FOLDER = Path(__file__).parents[2] / "docs/reference"
_NOTE = "<!-- `make docs` writes this page from the source. Change that, and not this. -->"


def pages() -> dict[Path, str]:
    parts = (
        commands,
        settings,
        problems,
        results,
        methods,
        routes,
        deployments,
        formats,
        fields,
        metrics,
        records,
        layers,
    )
    return {
        FOLDER / f"{part.__name__.rpartition('.')[2]}.md": "\n\n".join([_NOTE, *part.paragraphs()]) + "\n"
        for part in parts
    }
