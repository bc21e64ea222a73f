"""JPEG 2000: jpylyzer's tests of its boxes and markers. Coded data has no checksum, but never long runs of zeros.

So 1,024 zeros in a row are damage. That does not prove that the coded data is right.
"""

from gumleaf.parsers import boxes
from gumleaf.parsers.validity import Damaged, Properties, Sample, Unchecked, cut_short, mapped

EXTENSIONS = (".jp2",)
LIBRARIES = ("jpylyzer",)
_SIGNATURE, _CODESTREAM = b"\0\0\0\x0cjP  \r\n\x87\n", b"\xff\x4f\xff\x51"
_HAS_EXTENSIONS = 0x80
_ZEROS = bytes(1024)


def is_for(sample: Sample) -> bool:
    return sample.start.startswith((_SIGNATURE, _CODESTREAM)) and sample.start[20:24] != b"mjp2"


def check(path: str, properties: Properties) -> None:
    from jpylyzer import jpylyzer

    data = mapped(path)
    if data[:4] == _CODESTREAM:
        kind, streams = "jhc" if data[6:7] >= b"\x40" else "j2c", [(0, len(data))]
    else:
        kind = data[20:23].decode("latin-1")
        streams = [(start, end) for name, start, end in boxes.at_the_top(data) if name == b"jp2c"]
    if not streams and kind != "jpm":
        raise cut_short()
    for start, end in streams:
        if data[end - 2 : end] != b"\xff\xd9":
            raise Damaged("Its picture lacks its closing marker. It may be cut short")
        if (at := data.find(_ZEROS, start, end)) >= 0:
            raise Damaged(f"Its picture has a run of zeros from byte {at:,} on")
    if kind in ("jpx", "jpm") or (data[:4] == _CODESTREAM and data[6] & _HAS_EXTENSIONS):
        raise Unchecked("All its parts are there, but jpylyzer does not know JPEG 2000's extensions")
    report = jpylyzer.checkOneFile(path, kind if kind in ("jph", "j2c", "jhc") else "jp2")
    for name, places in (("width", ("width", "xsiz")), ("height", ("height", "ysiz"))):
        if value := next(filter(None, (report.findtext(f"properties//{place}") for place in places)), None):
            properties[name] = int(value)
    if report.findtext("isValid") != "True":
        failed = [test.tag for test in report.iterfind("tests//*") if test.text == "False"]
        raise Damaged(f"It fails jpylyzer's tests: {', '.join(dict.fromkeys(failed)) or 'it cannot be parsed'}")
