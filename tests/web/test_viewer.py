"""Reading in Chromium: in our own viewer, and in Mirador on another site."""

import re
from pathlib import Path

from playwright.sync_api import expect
from starlette.responses import FileResponse, HTMLResponse
from starlette.routing import Route, Router

from tests.support import samples
from tests.support.packages import native
from tests.web.desks import served
from tests.web.sites import item, manifest, published
from tests.web.test_browser import MARKUP, Person
from tests.web.test_public import book, tool

_SHARPEST = """Math.min(...[...document.querySelectorAll('.stage img')].filter(one => one.naturalWidth)
.map(one => (one.edges[2] - one.edges[0]) / one.naturalWidth))"""


def test_a_visitor_finds_a_page_turns_and_zooms_and_mirador_shows_the_book(site, page):
    site.add_collection("box", f"Guides {MARKUP}", audience="public")
    book(site, collection="box")
    files = {f"{MARKUP}.txt": f"A ferry {MARKUP}".encode(), "film.mp4": samples.film(), "sound.wav": samples.sound()}
    site.store(native(files, "odd", "Odd"), collection="box", fields={"creator": MARKUP})
    site.examine()
    mirador = Path(tool("mirador.min.js"))
    with published(site) as public, page() as opened:
        visitor, label = Person(opened, public.url), opened.locator("[data-label]")
        opened.goto(public.url)
        visitor.sees("Recently added")
        visitor.opens("Guides")
        visitor.sees("2 items")
        visitor.presses("Search", q="ferry")
        visitor.sees("The Harbour Board")
        visitor.opens("text/p3.txt")
        visitor.sees("Anchor abreast")
        opened.keyboard.press("ArrowLeft")
        expect(label).to_have_text("2")
        opened.wait_for_function(f"() => {_SHARPEST} < 99")
        stage = opened.locator(".stage").bounding_box()
        touch = opened.context.new_cdp_session(opened)
        for kind, x in (("touchStart", 100), ("touchMove", 200), ("touchMove", 300), ("touchEnd", None)):
            points = [{"x": stage["x"] + x, "y": stage["y"] + 100}] if x else []
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        expect(label).to_have_text("1")
        opened.wait_for_function(f"() => {_SHARPEST} < 99")
        for _ in range(4):
            opened.keyboard.press("+")
        expect(opened).to_have_url(re.compile(r"p=2.*#xywh="))
        opened.reload()
        opened.wait_for_function(f"() => {_SHARPEST} == 1")
        opened.go_back()
        expect(label).to_have_text("2")
        opened.goto(f"{public.url}{item('odd')}")
        visitor.sees("Cite it")

        start = f"Mirador.viewer({{id: 'it', windows: [{{manifestId: '{public.url}{manifest('book')}'}}]}})"
        html = f'<meta charset="utf-8"><div id="it"></div><script src="/mirador.js"></script><script>{start}</script>'
        other = Router([Route("/", HTMLResponse(html)), Route("/mirador.js", FileResponse(mirador))])
        with served(other) as url:
            with opened.expect_response(re.compile(r"/0/default\.jpg")) as tile:
                opened.goto(url)
            assert tile.value.ok
            expect(opened.locator("#it")).to_contain_text("1 of 4 • Title page")
