"""The HTTP API, a file for each part."""

from gumleaf.web.rest import (
    assets,
    bulk,
    deletions,
    editing,
    exports,
    grants,
    ingests,
    inside,
    jobs,
    managing,
    metrics,
    overview,
    users,
)

ROUTERS = tuple(
    part.router
    for part in (
        assets,
        inside,
        ingests,
        bulk,
        grants,
        editing,
        exports,
        managing,
        deletions,
        overview,
        users,
        jobs,
        metrics,
    )
)
