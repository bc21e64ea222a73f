"""The pages, a file for each part of the desk."""

from gumleaf.web.pages import (
    accounts,
    assets,
    deletions,
    deposits,
    editing,
    jobs,
    managing,
    overview,
    reviews,
    signing_in,
)

_PARTS = signing_in, overview, assets, editing, managing, reviews, deletions, deposits, jobs, accounts
ROUTERS = tuple(part.router for part in _PARTS)
