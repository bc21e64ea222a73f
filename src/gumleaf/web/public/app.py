"""Puts the public site together, and has its own few pages."""

from fastapi import APIRouter, FastAPI
from lxml.builder import ElementMaker
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import FileResponse, PlainTextResponse, Response

from gumleaf.access import links
from gumleaf.base.home import Home
from gumleaf.base.problems import unknown
from gumleaf.catalogue import publishing
from gumleaf.web import serving
from gumleaf.web.parameters import Number
from gumleaf.web.public import oai, presentation
from gumleaf.web.public.visitors import ANYONE, AnyVisitor, PublicGuard
from gumleaf.web.reading import pages, pictures
from gumleaf.web.rendering import page, static

_SITEMAPS = "http://www.sitemaps.org/schemas/sitemap/0.9"
_IN_A_SITEMAP = 10_000
_S = ElementMaker(namespace=_SITEMAPS, nsmap={None: _SITEMAPS})
_own = APIRouter()
_own.get("/static/{name}")(static)


@_own.get("/")
def home(me: AnyVisitor) -> Response:
    tops = [one for one in me.room.collections() if one.depth == 0]
    return page(me.request, "public_home", collections=tops, latest=me.room.latest(12))


@_own.get("/logo")
def logo(me: AnyVisitor) -> Response:
    named = me.room.repository.settings.public.logo
    if named is None or not (path := me.room.repository.home.path / named).is_file():
        raise unknown("There is no logo.")
    inert = "sandbox; default-src 'none'; style-src 'unsafe-inline'"
    return FileResponse(path, headers={"Content-Security-Policy": inert, "Cache-Control": "max-age=300"})


@_own.get("/robots.txt")
def robots(me: AnyVisitor) -> Response:
    return PlainTextResponse(f"User-agent: *\nDisallow: /search\nDisallow: /iiif/\nSitemap: {me.site}/sitemap.xml\n")


@_own.get("/sitemap.xml")
def sitemap(me: AnyVisitor, p: Number | None = None) -> Response:
    """An index of its parts, if one would not do."""
    with me.room.repository.catalogue.reading() as connection:
        if p is None and (total := publishing.count(connection, links.PUBLIC)) > _IN_A_SITEMAP:
            parts = (f"{me.site}/sitemap.xml?p={at + 1}" for at in range(-(-total // _IN_A_SITEMAP)))
            return oai.as_xml(_S.sitemapindex(*(_S.sitemap(_S.loc(one)) for one in parts)))
        rows = publishing.some(connection, links.PUBLIC, _IN_A_SITEMAP, ((p or 1) - 1) * _IN_A_SITEMAP)
    return oai.as_xml(
        _S.urlset(*(_S.url(_S.loc(links.page_of(me.site, id)), _S.lastmod(str(at.date()))) for id, at in rows))
    )


ROUTERS = (oai.router, presentation.router, pages.routes(ANYONE), pictures.routes(ANYONE), _own)


def create_app(home: Home) -> FastAPI:
    app = serving.application(ROUTERS)
    app.state.home = home
    app.add_middleware(PublicGuard, home=home)
    app.add_middleware(CORSMiddleware, allow_origins=["*"], allow_headers=["*"])
    return app
