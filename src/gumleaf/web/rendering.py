"""Turns a template into a page. Jinja escapes all text, and no template marks any as safe."""

import secrets
from collections.abc import Sequence
from datetime import datetime
from importlib import resources
from typing import Literal, TypeVar
from urllib.parse import urlencode

import jinja2
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from gumleaf.base.clock import now
from gumleaf.base.text import count, printable, size
from gumleaf.base.version import SOFTWARE
from gumleaf.catalogue import snippets
from gumleaf.catalogue.facets import KINDS
from gumleaf.model import ids, outcomes
from gumleaf.model.jobs import Job
from gumleaf.web import wording
from gumleaf.web.desk import desk_of

T = TypeVar("T")
PAGE_SIZE = 50
_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_TONES = {
    "good": "stored migrated metadata_updated intact clean good repaired delivered consistent success unchanged "
    "yes done valid granted replicated",
    "care": "held encrypted partial restricted requested pending withdrawn cold changed no hidden "
    "paused cancelling cancelled",
    "bad": "rejected damaged infected error refused fail failed not_found",
}
_TONE_OF = {word: tone for tone, listed in _TONES.items() for word in listed.split()}


def link(path: str, /, **query: object) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


def _moment(at: datetime | None) -> str:
    return f"{at:%Y-%m-%d %H:%M} UTC" if at else "never"


def _job_title(job: Job) -> str:
    name = job.name.replace("-", " ") if job.name == job.operation else job.name
    name = name.replace("retrieve", "download", job.operation == "retrieve")
    return name[:1].upper() + name[1:]


def _on_page(rows: Sequence[T], p: int, size: int = PAGE_SIZE) -> Sequence[T]:
    return rows[(p - 1) * size : p * size]


_templates = jinja2.Environment(
    loader=jinja2.ChoiceLoader([jinja2.PackageLoader("gumleaf.web"), jinja2.PackageLoader("gumleaf.reporting", "")]),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals.update(link=link, count=count, software=SOFTWARE, page_size=PAGE_SIZE, kinds=KINDS)
_templates.filters.update(
    address=ids.address,
    size=size,
    moment=_moment,
    job_title=_job_title,
    marked=snippets.marked,
    name=printable,
    titled=lambda one: printable(one.title or one.external_id),
    on_page=_on_page,
    number="{:,}".format,
    tone=lambda word: _TONE_OF.get(word, "plain"),
    word=wording.word,
    audited=outcomes.of_an_audit,
    state=wording.state,
    package=wording.package,
    tally=wording.tally,
    said=wording.for_the_desk,
)


def page(request: Request, name: str, status: int = 200, /, **values: object) -> HTMLResponse:
    caller = getattr(request.state, "caller", None)
    shared = {"me": caller, "here": request.scope["path"], "asked": dict(request.query_params)}
    shared |= {"desk": lambda: desk_of(request).settings, "nonce": secrets.token_urlsafe(), "now": now()}
    shared["site"] = site = getattr(request.state, "site", None)
    shared["layout"] = "public_layout.html" if site else "layout.html"
    shared["prefect_ui"] = desk_of(request).prefect_ui if caller and caller.is_staff else None
    return HTMLResponse(_templates.get_template(f"{name}.html").render(shared | values), status)


def static(
    name: Literal["desk.css", "report.css", "reading.css", "desk.js", "appraisal.js", "viewer.js", "leaf.svg"],
) -> Response:
    folder = resources.files("gumleaf.reporting") if name == "report.css" else resources.files("gumleaf.web") / "static"
    headers = {"Cache-Control": "max-age=300"}
    return Response((folder / name).read_bytes(), headers=headers, media_type=_TYPES[name.partition(".")[2]])
