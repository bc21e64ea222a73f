"""The pages, a file for each part of the desk."""

from gumleaf.web.pages import accounts, assets, curating, deposits, jobs, overview, signing_in

ROUTERS = tuple(part.router for part in (signing_in, overview, assets, curating, deposits, jobs, accounts))
