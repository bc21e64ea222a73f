"""The public, by every hidden state, by every route of the public site."""

import hashlib
import io

import pytest
from PIL import Image

from gumleaf.flows.runtime.engine import replaced_by
from gumleaf.web.public.app import ROUTERS
from tests.policy.holdings import OPEN, Subject, stock
from tests.policy.test_matrix import QUERIES, markers, requested, ways_to_read
from tests.support.packages import native
from tests.support.plain_engine import PlainEngine
from tests.support.site import Site
from tests.web.desks import running
from tests.web.sites import address, item, published

PATHS = {route.path for router in ROUTERS for route in router.routes}
OF_PICTURES = {"/item/{id}/thumbnail", "/iiif/{id}/{picture}/info.json"}
OF_PICTURES |= {"/iiif/{id}/{picture}/{region}/{size}/{rotation}/{last}"}


def ways_to_ask(subjects, path):
    if "{id}" in path:
        return [values for one in subjects for values in ways_to_read(one, path)]
    if path == "/search":
        by_facet = [{"collection": one.id} for one in subjects] + [{"creator": "zqreaderscreator"}]
        return [{"q": query} for query in QUERIES] + by_facet
    if path == "/oai":
        lists = [{"verb": "ListRecords", "set": one and address(one.id)} for one in (None, *subjects)]
        single = [{"verb": "GetRecord", "identifier": f"oai:127.0.0.1:{address(one.id)}"} for one in subjects]
        return [{"verb": "ListSets"}, *(one | {"metadataPrefix": "oai_dc"} for one in lists + single)]
    return [{"name": "viewer.js"}]


def test_no_route_tells_the_public_of_what_is_not_theirs(tmp_path):
    site = Site(tmp_path)
    with replaced_by(PlainEngine()), published(site) as client:
        subjects = list(stock(site, site.add_user("dana", "depositor").token, "public").values())
        for_readers = native({"zqreadersname.txt": b"zqreaderstext"}, "zqreadersid", "zqreaderstitle")
        site.store(for_readers, collection="open", audience="readers", fields={"creator": "zqreaderscreator"})
        subjects += [Subject("zqreadersid", "zqreadersname.txt"), Subject("open")]
        for one in subjects:
            if one.id.startswith("with-"):
                site.set_audience(one.id, "public", masters=True)
        client.csrf, seen, closed = "", set(), {address(one.id) for one in subjects if one.id.startswith("zq")}
        for path in PATHS:
            for values in ways_to_ask(subjects, path):
                answer = requested(client, "GET", path, values)
                assert answer.status_code < 500, (path, values, answer.text)
                text, asked = f"{answer.headers} {answer.text}", values.values()
                seen |= (found := markers(text, asked))
                assert found <= OPEN, (path, values)
                assert not [one for one in closed if one in text and one not in str(asked)], (path, values)
        assert seen == OPEN, "What is open must be seen"


CLOSINGS = {
    "for staff": lambda site, id: site.set_audience(id, "staff"),
    "restricted": lambda site, id: site.restrict(id, "Private"),
    "a restricted file": lambda site, id: site.restrict(id, "Private", path="a.png"),
    "a hidden file": lambda site, id: site.restrict(id, "Private", path="a.png", hide=True),
    "a withdrawn file": lambda site, id: site.request_deletion(id, "Private", file="a.png"),
    "a removed file": lambda site, id: site.edit(id, remove="a.png"),
}


@pytest.mark.parametrize("state", CLOSINGS)
def test_no_picture_is_shown_once_it_is_closed_even_from_a_cache_that_has_outlasted_that(site, state, monkeypatch):
    Image.new("RGB", (9, 9), "red").save(red := io.BytesIO(), "PNG")
    site.store(native({"a.png": red.getvalue(), "b.txt": b"Text"}), audience="public")
    name = f"{hashlib.sha256(red.getvalue()).hexdigest()}-1"
    values = {"id": address("asset-1"), "picture": name, "of": name, "region": "full", "size": "max"}
    values |= {"rotation": "0", "last": "default.jpg"}
    monkeypatch.setattr("gumleaf.preservation.downloads._remove_all", lambda *_: None)
    with published(site) as public, running(site) as desk:
        public.csrf, clients = "", (public, desk.browser("reader"))

        def shown():
            answers = [requested(client, "GET", path, values) for client in clients for path in OF_PICTURES]
            answers += [client.get(f"{item('asset-1')}/cover.jpg") for client in clients]
            return {one.status_code for one in answers}

        assert shown() == {200}
        CLOSINGS[state](site, "asset-1")
        assert shown() == {404}
        assert name[:64] not in public.get(item("asset-1")).text + public.get(f"/iiif/{values['id']}/manifest").text
