"""The pages, a file for each part of the desk."""

from gumleaf.web.pages import (
    accounts,
    assets,
    bulk,
    deletions,
    deposits,
    editing,
    grants,
    jobs,
    managing,
    overview,
    reviews,
    signing_in,
    signing_on,
)

_PARTS = (
    signing_in,
    signing_on,
    bulk,
    grants,
    overview,
    assets,
    editing,
    managing,
    reviews,
    deletions,
    deposits,
    jobs,
    accounts,
)
ROUTERS = tuple(part.router for part in _PARTS)
