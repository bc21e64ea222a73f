"""The HTTP API, a file for each part."""

from gumleaf.web.rest import assets, deletions, editing, ingests, jobs, managing, metrics, overview, users

ROUTERS = tuple(part.router for part in (assets, ingests, editing, managing, deletions, overview, users, jobs, metrics))
