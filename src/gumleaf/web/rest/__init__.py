"""The HTTP API, a file for each part."""

from gumleaf.web.rest import assets, curating, ingests, overview, users

ROUTERS = tuple(part.router for part in (assets, ingests, curating, overview, users))
