"""A preview shows a file as a viewer does."""

import io
from fractions import Fraction

import av
import numpy
import openpyxl
import pytest
import tifffile
from PIL import Image

from gumleaf.parsers import renditions
from tests.support import samples
from tests.support.documents import form


@pytest.fixture
def rendered(tmp_path):
    def render(data, mime, *, is_thumbnail=False):
        (source := tmp_path / "source").write_bytes(data)
        target, kind = tmp_path / "preview", renditions.kind_of(mime, "")
        renditions.render(str(source), str(target), kind, mime, "", is_thumbnail, 1)
        return io.BytesIO(target.read_bytes())

    return render


def tiff(pixels, **options):
    tifffile.imwrite(output := io.BytesIO(), pixels, **options)
    return output.getvalue()


@pytest.mark.parametrize("depth", ["bool", "uint16"])
@pytest.mark.parametrize(
    ("resolution", "orientation", "size"),
    [((200, 100), 1, (60, 40)), ((200, 100), 6, (40, 60)), ((300, 1), 1, (60, 20))],
)
def test_a_fax_has_the_shape_of_its_paper(rendered, depth, resolution, orientation, size):
    fax = tiff(numpy.ones((20, 60), depth), resolution=resolution, extratags=[(274, "H", 1, orientation)])
    assert Image.open(rendered(fax, "image/tiff")).size == size


@pytest.mark.parametrize(
    ("depth", "values", "options"),
    [
        ("uint16", (65535, 32768, 0), {"photometric": "miniswhite"}),
        (">u2", (65535, 32768, 0), {"photometric": "miniswhite"}),
        ("uint8", (255, 127, 0), {"photometric": "miniswhite"}),
        ("uint16", (0, 2048, 4095), {"bitspersample": 12}),
        ("float32", (numpy.nan, 0.5, 1), {}),
        ("float64", (100, 300, 500), {}),
        ("int16", (-900, 0, 900), {}),
        ("uint32", (0, 1 << 31, (1 << 32) - 1), {}),
        ("float32", ([0] * 3, [0.5] * 3, [1] * 3), {"photometric": "rgb"}),
    ],
)
def test_a_tiff_goes_from_black_to_white_however_it_counts_its_tones(rendered, depth, values, options):
    bands = numpy.array([values], depth).repeat(16, 0).repeat(16, 1)
    shown = Image.open(rendered(tiff(bands, **options), "image/tiff")).convert("L")
    assert [shown.getpixel((x, 8)) for x in (8, 24, 40)] == pytest.approx([0, 128, 255], abs=3)


@pytest.mark.parametrize(("rotation", "size"), [(0, (128, 48)), (90, (48, 128))])
def test_a_film_has_the_shape_that_a_player_gives_it(rendered, rotation, size):
    with av.open(output := io.BytesIO(), "w", format="mp4") as container:
        stream = container.add_stream("mpeg4", 25, width=64, height=48)
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(rotation)
        for pixels in samples.noise(3, 48, 64, 3):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode(None))
    assert Image.open(rendered(output.getvalue(), "video/mp4", is_thumbnail=True)).size == size
    with av.open(rendered(output.getvalue(), "video/mp4")) as clip:
        assert [(frame.width, frame.height) for frame in clip.decode(video=0)] == [size] * 3


def test_a_spreadsheet_keeps_its_rows_and_columns(rendered):
    book = openpyxl.Workbook()
    for row in (("Ship", "Tons", "Port"), ("Petrel", None, "Bergen"), ("Auk", 120, "Leith\nDocks")):
        book.active.append(row)
    book.save(output := io.BytesIO())
    lines = rendered(output.getvalue(), "application/vnd.ms-excel").read().decode().splitlines()
    assert lines == ["Ship    Tons  Port", "Petrel        Bergen", "Auk     120   Leith Docks"]


@pytest.mark.parametrize("has_appearance", [True, False])
def test_a_form_is_shown_filled_in(rendered, has_appearance):
    page = Image.open(rendered(form(has_appearance), "application/pdf")).convert("L")
    assert page.crop((0, 900, page.width, 1020)).getextrema()[0] < 50
