"""The HTTP API, a file for each part."""

from gumleaf.web.rest import assets, bulk, deletions, editing, grants, ingests, jobs, managing, metrics, overview, users

ROUTERS = tuple(
    part.router
    for part in (assets, ingests, bulk, grants, editing, managing, deletions, overview, users, jobs, metrics)
)
