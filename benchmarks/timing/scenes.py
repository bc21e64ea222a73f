"""Archives that are large in one respect each. A function builds one at a size, and gives its site and its names."""

import io
import itertools
import random
import re
import subprocess
import uuid
from collections import Counter
from contextlib import ExitStack, closing
from datetime import timedelta
from functools import cache
from types import SimpleNamespace
from unittest import mock

import numpy
import pikepdf
from PIL import Image

from benchmarks.catalogue import filled
from benchmarks.reading import _public_site
from benchmarks.rig import expect, plainly
from gumleaf import Archive
from gumleaf.base.clock import now
from gumleaf.base.spill import Spool
from gumleaf.flows.runtime.engine import engine
from gumleaf.identity.register import Register
from gumleaf.model import ids
from gumleaf.model.curation import Curation, Restriction
from tests.archivematica.stand_in import KEY, USER, storage_service
from tests.support import samples, servers, web
from tests.support.packages import native, write
from tests.web.desks import Running
from tests.web.sites import address

SOON = now().date() + timedelta(days=10)


class Scene(ExitStack):
    """Its desk and its public site start when they are first asked."""

    def __init__(self, rig, build, size):
        super().__init__()
        self.rig, self.size, self._build, self.numbers = rig, size, build, itertools.count()
        self.engine = engine()
        self.client, self._desk, self._taken = cache(self.client), cache(self._desk), Counter()

    def __enter__(self):
        with ExitStack() as undone, plainly():
            undone.push(self.__exit__)
            self.site, self.names = self._build(self)
            self.second = Archive(self.site.home, token=self.site.add_user("second", "archivist").token)
            self.names |= {"size": self.size, "soon": SOON, "folder": self.site.folder}
            self.callback(self.site.cli, "cool-down")
            undone.pop_all()
        return self

    def next_of(self, kind):
        self._taken[kind] += 1
        return self._taken[kind]

    def client(self, who):
        """Of the public site, or of the desk as an admin or a reader, for its pages and its API alike."""
        if who == "public":
            return self.enter_context(_public_site(self.site))
        client = self.enter_context(closing(self._desk().browser(who)))
        client.headers["Authorization"], client.timeout = f"Bearer {self._desk().token(who)}", 600
        assert client.post("/api/v1/assets/nothing/retrievals").status_code == 404  # It starts a warm process.
        return client

    def _desk(self):
        command = ["gumleaf", "--home", self.site.home, "desk", "--port", "0"]
        process = self.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        self.callback(process.terminate)
        said = "".join(itertools.takewhile(lambda line: not line.startswith("Stop with"), process.stdout))
        return Running(self.site, None, re.search(r"Desk: +(\S+)", said)[1])


def letters(id):
    return native({f"page-{number}.txt": f"Page {number} of {id}\n".encode() for number in range(5)}, id)


def _stored(site, files, id, **options):
    expect(site.ingest(write(site.folder / f"{id}.tar", files), id, **options), "stored")


def assets(scene):
    """Half lie in `papers` itself, and half in its boxes of 25. Storage has only `papers` and what is done here."""
    boxes = [(f"box-{n}", Curation(is_collection=True, collection="papers")) for n in range(scene.size // 50)]

    def place_of(number):
        closed = [Restriction(key="gumleaf-bench", reason="An embargo", until=SOON)] if number % 20 == 19 else []
        collection = "papers" if number % 2 else f"box-{number // 50}"
        return Curation(collection=collection, restrictions=Spool(closed))

    site = scene.rig.site(public__url="http://127.0.0.1")
    site.add_collection("papers", "Papers", audience="public")
    filled(SimpleNamespace(site=lambda: site), scene.size, boxes, place_of)
    site.store(letters("letters"), collection="papers")
    return site, {"papers": address("papers"), "letters": address("letters")}


def _disk(count):
    """Fifty files to a folder."""
    return {f"Box {n // 50}/letter {n}.txt": f"Dear keeper, word{n} is on its way.\n".encode() for n in range(count)}


def files(scene):
    _stored(site := scene.rig.site(), _disk(scene.size), "disk", audience="public")
    site.edit("disk", path="Box 0/letter 1.txt", fields={"title": "Of the oil"})
    site.examine("disk")
    return site, {"disk": address("disk")}


def restrictions(scene):
    """On every other file of one asset, half of them hiding it. As many files have a description."""
    _stored(site := scene.rig.site(), disk := _disk(scene.size * 2), "disk", audience="public")
    site.edit("disk", path=list(disk)[1::2], fields={"title": "Of the oil"})
    site.restrict("disk", "A donor's wish", path=list(disk)[2::4], until=SOON)
    site.restrict("disk", "A donor's wish", path=list(disk)[3::4], hide=True)
    site.examine("disk")
    site.add_user("researcher", "reader")
    return site, {"disk": address("disk")}


def closed_folders(scene):
    """Every other folder of one asset is hidden. Each has ten files."""
    content = {f"Box {n // 10}/letter {n}.txt": b"Letter %d" % n for n in range(scene.size * 20)}
    _stored(site := scene.rig.site(), content, "disk", audience="public")
    site.restrict("disk", "A donor's wish", path=[f"Box {2 * n + 1}/" for n in range(scene.size)], hide=True)
    return site, {"disk": address("disk")}


def grants(scene):
    """Of as many accounts, each on an asset of its own. `department` has a tenth as many again."""
    site = filled(scene.rig, scene.size)
    site.add_user("department", "guest")
    site.add_grant("department", "asset-1", "archivist", until=SOON)
    known = (register := Register.of(site.repository)).read()
    [account], [grant] = known.accounts.values(), known.grants.values()

    def given(who, number):
        id = f"urn:nbn:de:example-{number}"
        own = {"grant_id": uuid.uuid4().hex, "who": who, "external_id": id, "asset_id": ids.asset_id(id)}
        return grant.model_copy(update=own)

    people = [account.model_copy(update={"name": f"person-{n}", "token": None}) for n in range(scene.size)]
    own = [given(one.name, number) for number, one in enumerate(people)]
    register.save(people, own + [given("department", number) for number in range(scene.size // 10)])
    token = site.issue_token("department").token
    return site, {"department": Archive(site.home, token=token)}


def members(scene):
    """A zip of as many files of 10 kB, and a mailbox of as many messages in threads of four."""
    chance, count = random.Random(1), scene.size
    packed = {f"{n // 50}/{n}.txt": f"word{n} {chance.randbytes(5000).hex()}\n".encode() for n in range(count)}
    messages = (
        f"From a@example.org Mon May  3 10:00:00 1999\nFrom: p{n}@example.org\nSubject: Oil {n}\n"
        f"Message-ID: <{n}@x>\nIn-Reply-To: <{n - n % 4}@x>\nDate: 3 May 1999 10:00 GMT\n\nPay by card 4111 1111 1111 1111.\n\n"
        for n in range(count)
    )
    content = {"old.zip": samples.zipped(packed), "inbox.mbox": "".join(messages).encode()}
    _stored(site := scene.rig.site(), content, "mail")
    site.examine("mail")
    return site, {}


def pages(scene):
    """A book of as many scans of 100 kB, and the same as one PDF."""
    chance, scans, document = numpy.random.default_rng(1), {}, pikepdf.new()
    for number in range(scene.size):
        Image.fromarray(chance.integers(0, 255, (400, 300), "uint8")).save(scan := io.BytesIO(), "JPEG", quality=90)
        scans[f"{number}.jpg"], page = scan.getvalue(), document.add_blank_page()
        kind = {"Subtype": pikepdf.Name.Image, "ColorSpace": pikepdf.Name.DeviceGray, "Filter": pikepdf.Name.DCTDecode}
        picture = document.make_stream(scan.getvalue(), Width=300, Height=400, BitsPerComponent=8, **kind)
        page.Resources = pikepdf.Dictionary(XObject=pikepdf.Dictionary(I=picture))
        page.Contents = document.make_stream(b"612 0 0 792 0 0 cm /I Do")
    document.save(pdf := io.BytesIO())
    _stored(site := scene.rig.site(), scans, "book", audience="public")
    _stored(site, {"book.pdf": pdf.getvalue()}, "pdf", audience="public")
    digests = {f"{id}_sha256": site.show(id).contents[0].sha256 for id in ("book", "pdf")}
    return site, {"book": address("book"), "pdf": address("pdf"), **digests}


def items(scene):
    """As many small assets in a collection, each with a picture, and a Storage Service beside them."""
    scene.service = scene.enter_context(storage_service())
    site = scene.rig.site(archivematica__url=scene.service.url, archivematica__user=USER, archivematica__key=KEY)
    hook = scene.enter_context(web.receiver()).url.replace("http", "json")
    site.configure(inbox__settle_seconds=0, notify__urls=[hook]).add_collection("papers", "Papers")
    for number in range(scene.size):
        site.store(
            native({"a.txt": b"Oil %d" % number, "b.png": samples.picture("PNG")}, f"item-{number}"),
            collection="papers",
        )
    return site, {}


def cold(scene):
    """As many assets, with a late and cold copy on S3."""
    endpoint = scene.enter_context(servers.moto())
    scene.enter_context(mock.patch.dict("os.environ", AWS_ENDPOINT_URL=endpoint))
    bucket = f"s3://{servers.new_bucket(endpoint)}/archive"
    places = {"storage__locations": ["./storage", bucket], "storage__later": [bucket], "storage__cold": [bucket]}
    return scene.rig.site(**places, storage__cold_min_size=100_000), {"bucket": bucket}
