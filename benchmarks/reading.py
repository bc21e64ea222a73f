"""The public site: tiles against libvips and IIPImage, and facets in a large archive.

It needs Debian's libvips-tools, iipimage-server and lighttpd.
"""

import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import numpy
from PIL import Image

from benchmarks.catalogue import filled
from benchmarks.rig import expect, row, sh
from gumleaf.model.curation import Curation
from gumleaf.service.server import listen
from tests.support import servers
from tests.web.sites import services

_SIDE = 10_000
_LIGHTTPD = """server.document-root = "{0}"
server.bind = "127.0.0.1"
server.port = {1}
server.modules = ("mod_fastcgi")
fastcgi.server = ("/iip" => (("socket" => "{0}/socket", "check-local" => "disable", "max-procs" => 2,
  "bin-path" => "/usr/lib/iipimage-server/iipsrv.fcgi",
  "bin-environment" => ("FILESYSTEM_PREFIX" => "{0}/", "JPEG_QUALITY" => "85"))))
"""


@contextmanager
def _client_of(command, port, **options):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, **options) as process:
        try:
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=600) as client:
                servers.wait_for(lambda: _answers(client), "the server")
                yield client
        finally:
            process.terminate()


def _answers(client):
    try:
        return bool(client.get("/"))
    except httpx.ConnectError:
        return False


@contextmanager
def _public_site(site):
    with listen(0, "") as listener:
        port, descriptor = listener.getsockname()[1], listener.fileno()
        site.configure(public__url=f"http://127.0.0.1:{port}", public__requests_per_minute=10**6)
        command = [sys.executable, "-m", "gumleaf.web.public.process", site.home, str(descriptor)]
        with _client_of(command, port, pass_fds=[descriptor]) as client:
            yield client


def _scans(folder):
    """Soft shapes with the grain of paper."""
    chance = numpy.random.default_rng(1)
    shapes = Image.fromarray(chance.integers(0, 240, (400, 400, 3), "uint8")).resize((_SIDE, _SIDE), Image.BICUBIC)
    grain = chance.integers(0, 8, (_SIDE, _SIDE, 1), "uint8")
    Image.fromarray(numpy.minimum(shapes, 247) + grain).save(folder / "1.tif")
    sh(f"vips jp2ksave {folder}/1.tif {folder}/2.jp2")


def tiles(rig):
    site, peer = rig.site(), rig.scratch()
    _scans(scans := rig.scratch())
    expect(site.ingest(scans, "scans", audience="public"), "stored")
    pyramid = "--tile --tile-width 512 --tile-height 512 --pyramid --compression jpeg --Q 85"
    (peer / "conf").write_text(_LIGHTTPD.format(peer, port := servers.free_port()))
    with _public_site(site) as ours, _client_of([servers.program("lighttpd"), "-D", "-f", peer / "conf"], port) as iip:
        for name, service in zip(("1.tif", "2.jp2"), services(ours, "scans"), strict=True):

            def first_view(service=service):
                shutil.rmtree(site.home / "previews")
                return lambda: ours.get(f"{service}/full/1250,/0/default.jpg").raise_for_status()

            by_libvips = f"vips tiffsave {scans / name} {peer}/pyramid.tif {pyramid}"
            times = rig.medians(first_view, lambda command=by_libvips: lambda: sh(command), clear=False)
            row(f"The first view of {name}", *times, "libvips", 1.2)

        places = [(x * 512, y * 512) for x in range(19) for y in range(19)]
        random.Random(1).shuffle(places)
        asked = [f"{x},{y},512,512/512,512/0/default.jpg" for x, y in places]

        def fetch(client, prefix):
            with ThreadPoolExecutor(6) as browser:
                assert all(browser.map(lambda one: client.get(f"{prefix}/{one}").content[:2] == b"\xff\xd8", asked))

        both = (ours, service), (iip, "/iip?IIIF=pyramid.tif")
        times = rig.medians(*(lambda one=one: lambda: fetch(*one) for one in both), clear=False)
        row(f"{len(asked)} tiles, six at a time", *times, "IIPImage", 1)


def facets(rig):
    boxes = [(f"box-{number}", Curation(is_collection=True, audience="public")) for number in range(20)]
    site = filled(rig, 100_000, boxes, lambda number: Curation(collection=f"box-{number % 20}"))
    with _public_site(site) as client:

        def search(word, found):
            def work():
                assert found in client.get("/search", params={"q": word}).text

            return lambda: work

        times = rig.medians(search("letters", "100,000 items"), search("name777", "1 item"), runs=7, clear=False)
        row("A word that all of 100,000 assets have, with facets", *times, "a selective search", 5)
