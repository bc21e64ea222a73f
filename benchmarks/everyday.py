"""Everyday work on small assets and on pictures."""

import shutil
import sys
from functools import partial

import numpy
from PIL import Image

from benchmarks.inbox import small_sip
from benchmarks.rig import expect, quickly, row, sh

_VIPS = (
    "import sys, pyvips; [pyvips.Image.new_from_file(one).tiffsave(f'{n}.tif') for n, one in enumerate(sys.argv[1:])]"
)


def _scans(folder, number, extension, size=(3000, 4000), **options):
    """Soft shapes with the grain of paper, inside a black margin."""
    chance = numpy.random.default_rng(number)
    for page in range(number):
        shapes = Image.fromarray(chance.integers(60, 240, (120, 90, 3), "uint8")).resize(size, Image.BICUBIC)
        samples = numpy.minimum(shapes, 247) + chance.integers(0, 8, (*size[::-1], 3), "uint8")
        samples[:60] = 0
        Image.fromarray(samples).save(folder / f"{page}.{extension}", **options)
    return folder


def small_audit(rig):
    site = rig.site()
    with quickly():
        for number in range(300):
            site.store(small_sip(number))
    ours = lambda: lambda: [expect(one, "good") for one in site.audit(all=True)]  # noqa: E731
    theirs = lambda: lambda: sh(f"find {site.home}/storage -type f -exec sha256sum {{}} +")  # noqa: E731
    row("Audit of 300 small assets", *rig.medians(ours, theirs, clear=False), "sha256sum", 12)


def zip_of_scans(rig):
    site, scans, out = rig.site(), _scans(rig.scratch(), 16, "tif"), rig.scratch()
    expect(site.ingest(scans, "scans"), "stored")

    def afresh(work):
        shutil.rmtree(out)
        out.mkdir()
        return work

    ours = lambda: afresh(lambda: expect(site.retrieve("scans", to=out), "delivered"))  # noqa: E731
    command = f"zip -0 -qr a.zip {scans} && sync a.zip && openssl dgst -sha256 a.zip"
    theirs = lambda: afresh(lambda: sh(command, cwd=out))  # noqa: E731
    row("Retrieval of 16 scans of 36 MB as a zip", *rig.medians(ours, theirs, clear=False), "zip -0, sync and hash", 2)


def thumbnails(rig):
    scans = _scans(rig.scratch(), 6, "jp2", irreversible=True, quality_layers=[10])

    def ours():
        expect((site := rig.site()).ingest(scans, "scans"), "stored")
        site.preview("scans", "5.jp2", size="thumbnail")  # The desk's helpers are warm.
        return lambda: [site.preview("scans", f"{page}.jp2", size="thumbnail") for page in range(5)]

    def theirs():
        for page in range(5):
            (picture := Image.open(scans / f"{page}.jp2")).reduce = 3
            picture.load()

    row("Five thumbnails of JPEG 2000", *rig.medians(ours, lambda: theirs, clear=False), "decoding an eighth", 2)


def converting(rig):
    photos = _scans(rig.scratch(), 16, "jpg", quality=90)

    def ours():
        expect((site := rig.site()).ingest(photos, "photos"), "stored")
        return lambda: expect(site.convert(format="jpg", to="tiff")[0], "migrated")

    def theirs():
        return partial(sh, f'{sys.executable} -c "{_VIPS}" {photos}/*.jpg', cwd=rig.scratch())

    row("Converting 16 JPEGs of 12 megapixels to TIFF", *rig.medians(ours, theirs, clear=False), "libvips", 3)
