"""OAI-PMH 2.0, with `oai_dc`. Each collection is a set."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlsplit

from attrs import evolve
from fastapi import APIRouter
from lxml import etree
from lxml.builder import ElementMaker
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response

from gumleaf.access import links
from gumleaf.base.clock import EPOCH, now
from gumleaf.base.text import xml_safe
from gumleaf.catalogue import publishing, shelves
from gumleaf.catalogue.publishing import Selection, Told
from gumleaf.catalogue.shelves import Described
from gumleaf.metadata.xml import DC, Element
from gumleaf.model import ids
from gumleaf.model.fields import DUBLIN_CORE, is_a_date
from gumleaf.web.public.visitors import AnyVisitor, Visitor

router = APIRouter()
PAGE = 200
_OAI = "http://www.openarchives.org/OAI/2.0/"
_OAI_DC = f"{_OAI}oai_dc/"
_XSI = "http://www.w3.org/2001/XMLSchema-instance"
_O = ElementMaker(namespace=_OAI, nsmap={None: _OAI, "xsi": _XSI})
_D = ElementMaker(namespace=DC, nsmap={"dc": DC})
_OF_A_LIST = {"metadataPrefix"}, {"from", "until", "set"}
_ARGUMENTS: dict[str, tuple[set[str], set[str]]] = {
    "Identify": (set(), set()),
    "ListMetadataFormats": (set(), {"identifier"}),
    "ListSets": (set(), set()),
    "GetRecord": ({"identifier", "metadataPrefix"}, set()),
    "ListIdentifiers": _OF_A_LIST,
    "ListRecords": _OF_A_LIST,
}
"""For each verb, those that it needs and those that it allows."""
_WELL_FORMED = {"metadataPrefix": r"[\w.!~*'()-]+", "set": r"[\w.!~*'()-]+(:[\w.!~*'()-]+)*", "identifier": r"[!-~]+"}


class _Refused(Exception):
    """With the protocol's code, and a message."""


def as_xml(root: Element) -> Response:
    return Response(etree.tostring(root, xml_declaration=True, encoding="UTF-8"), media_type="text/xml")


@router.api_route("/oai", methods=["GET", "POST"])
async def oai(me: AnyVisitor) -> Response:
    given = await me.request.form(max_files=0) if me.request.method == "POST" else me.request.query_params
    return await run_in_threadpool(_answer, me, [(name, xml_safe(str(value))) for name, value in given.multi_items()])


def _answer(me: Visitor, pairs: Sequence[tuple[str, str]]) -> Response:
    """Its date is taken first, so that a harvest from that date misses nothing that this one dates."""
    began, asked = _O.responseDate(_stamp(now())), dict(pairs)
    try:
        body = _Feed(me).answer(_verb_of(pairs), asked)
    except _Refused as refusal:
        code, message = refusal.args
        body, asked = _O.error(message, code=code), {} if code in ("badVerb", "badArgument") else asked
    schema = {f"{{{_XSI}}}schemaLocation": f"{_OAI} {_OAI}OAI-PMH.xsd"}
    return as_xml(_O("OAI-PMH", schema, began, _O.request(f"{me.site}/oai", asked), body))


def _verb_of(pairs: Sequence[tuple[str, str]]) -> str:
    verbs, names = [value for name, value in pairs if name == "verb"], [name for name, _ in pairs if name != "verb"]
    if len(verbs) != 1 or verbs[0] not in _ARGUMENTS:
        raise _Refused("badVerb", f"Give one of these verbs: {', '.join(_ARGUMENTS)}.")
    needed, allowed = _ARGUMENTS[verbs[0]]
    is_resumed = names == ["resumptionToken"] and verbs[0] in ("ListSets", "ListIdentifiers", "ListRecords")
    if not is_resumed and (len(set(names)) < len(names) or not needed <= set(names) <= needed | allowed):
        said = f"needs {', '.join(sorted(needed)) or 'nothing'}, and allows {', '.join(sorted(allowed)) or 'nothing'}"
        raise _Refused("badArgument", f"{verbs[0]} {said} more, each once.")
    for name, value in pairs:
        if name in _WELL_FORMED and not re.fullmatch(_WELL_FORMED[name], value, re.ASCII):
            raise _Refused("badArgument", f"The {name} has characters that it may not have.")
    return verbs[0]


def _stamp(at: datetime) -> str:
    return f"{at:%Y-%m-%dT%H:%M:%SZ}"


def _selection(since: str | None, until: str | None) -> Selection:
    def read(written: str) -> datetime:
        if not re.fullmatch(r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\dZ)?", written, re.ASCII):
            raise ValueError
        return datetime.fromisoformat(written).replace(tzinfo=UTC)

    try:
        first, last = (None if one is None else read(one) for one in (since, until))
        if since and until and (len(since) != len(until) or since > until):
            raise ValueError
    except ValueError:
        raise _Refused("badArgument", "Write both dates as 2026-01-31 or as 2026-01-31T12:00:00Z, in order.") from None
    return Selection(first, last + timedelta(seconds=86_399) if last and len(until or "") == 10 else last)


class _Feed:
    def __init__(self, me: Visitor) -> None:
        self._me, self._catalogue = me, me.room.repository.catalogue
        self._prefix = f"oai:{urlsplit(me.site).hostname}:"

    def answer(self, verb: str, asked: dict[str, str]) -> Element:
        if asked.get("metadataPrefix", "oai_dc") != "oai_dc":
            raise _Refused("cannotDisseminateFormat", "The only format is oai_dc.")
        named = [self._one(asked["identifier"])] if "identifier" in asked else []
        parts: Sequence[Any]
        if verb == "Identify":
            parts = self._identity()
        elif verb == "ListMetadataFormats":
            its = _O.metadataPrefix("oai_dc"), _O.schema(f"{_OAI}oai_dc.xsd"), _O.metadataNamespace(_OAI_DC)
            parts = [_O.metadataFormat(*its)]
        elif verb == "ListSets":
            parts = self._all_sets(asked)
        else:
            parts = list(self._records(named, verb)) if named else self._list(asked, verb)
        root: Element = _O(verb, *parts)
        return root

    def _identity(self) -> list[Element]:
        site = self._me.request.state.site
        said = {"repositoryName": xml_safe(site.name), "baseURL": f"{self._me.site}/oai", "protocolVersion": "2.0"}
        said |= {"adminEmail": site.email or "nobody@example.invalid", "earliestDatestamp": _stamp(EPOCH)}
        said |= {"deletedRecord": "transient", "granularity": "YYYY-MM-DDThh:mm:ssZ"}
        return [_O(name, value) for name, value in said.items()]

    def _all_sets(self, asked: dict[str, str]) -> list[Element]:
        if "resumptionToken" in asked:
            raise _Refused("badResumptionToken", "The sets come all at once.")
        if not (sets := self._me.room.collections(with_totals=False)):
            raise _Refused("noSetHierarchy", "No collection is public.")
        return [
            _O.set(_O.setSpec(ids.address(one.asset_id)), _O.setName(xml_safe(one.title or one.external_id)))
            for one in sets
        ]

    def _one(self, identifier: str) -> Told:
        if identifier.startswith(self._prefix):
            id = ids.at_address(identifier.removeprefix(self._prefix))
            publishing.note_what_has_changed(self._catalogue, links.PUBLIC, [id])
            for one in self._told(Selection(asset_id=id), 1):
                return one
        raise _Refused("idDoesNotExist", "There is no such record.")

    def _list(self, asked: dict[str, str], verb: str) -> list[Element]:
        since, until, chosen, after = asked.get("from"), asked.get("until"), asked.get("set"), ""
        if (token := asked.get("resumptionToken")) is not None:
            try:
                *given, after = token.split(",")
                since, until, chosen = (one or None for one in given)
                _selection(since, until)
            except (ValueError, _Refused):
                raise _Refused("badResumptionToken", "This token is not from here.") from None
        wanted = evolve(_selection(since, until), collection_id=chosen and ids.at_address(chosen), after=after)
        some = None if token is None else [one.asset_id for one in self._told(wanted, PAGE + 1)]
        publishing.note_what_has_changed(self._catalogue, links.PUBLIC, some)
        found = self._told(wanted, PAGE + 1)
        if not found:
            raise _Refused("noRecordsMatch", "No record is like that.")
        parts = list(self._records(found[:PAGE], verb))
        if found[PAGE:] or token is not None:
            place = [since or "", until or "", chosen or "", found[PAGE - 1].asset_id] if found[PAGE:] else []
            parts.append(_O.resumptionToken(",".join(place)))
        return parts

    def _told(self, wanted: Selection, limit: int) -> list[Told]:
        with self._catalogue.reading() as connection:
            return publishing.told(connection, wanted, limit)

    def _records(self, told: Sequence[Told], verb: str) -> Iterator[Element]:
        """The policy decides what is public now, whatever was noted."""
        with self._catalogue.reading() as connection:
            public = shelves.described(connection, links.PUBLIC, [one.asset_id for one in told if one.is_public])
            closed = publishing.closed_among(connection, list(public))
        for one in told:
            header = _O.header(
                _O.identifier(self._prefix + ids.address(one.asset_id)), _O.datestamp(_stamp(one.changed))
            )
            if about := public.get(one.asset_id):
                header.extend([_O.setSpec(ids.address(id)) for id in one.sets])
            else:
                header.set("status", "deleted")
            metadata = [_O.metadata(self._in_dublin_core(about, about.asset_id in closed))] if about else []
            yield header if verb == "ListIdentifiers" else _O.record(header, *metadata)

    def _in_dublin_core(self, about: Described, is_closed: bool) -> Element:
        pairs = [("date" if is_a_date(name) else name, value) for name, some in about.fields.items() for value in some]
        pairs += [] if "title" in about.fields else [("title", about.title or about.external_id)]
        pairs += [("identifier", links.page_of(self._me.site, about.asset_id)), ("identifier", about.external_id)]
        pairs += [("rights", "Its content is closed.")] if is_closed else []
        schema = {f"{{{_XSI}}}schemaLocation": f"{_OAI_DC} {_OAI}oai_dc.xsd"}
        root = etree.Element(f"{{{_OAI_DC}}}dc", schema, nsmap={"oai_dc": _OAI_DC, "dc": DC})
        root.extend([_D(name, xml_safe(value)) for name, value in dict.fromkeys(pairs) if name in DUBLIN_CORE])
        return root
