"""Reads checksum lists, sidecars, and the manifests of bags that lie among the content."""

import csv
import io
import re
from collections.abc import Iterator
from functools import partial
from urllib.parse import unquote

from charset_normalizer.utils import identify_sig_or_bom

from gumleaf.base import digests
from gumleaf.base.spill import Spool
from gumleaf.model import names
from gumleaf.model.claims import Claim
from gumleaf.sip.checksums.statement import Statement
from gumleaf.sip.files import Files, PackageFile

_ALGORITHM = r"md5|sha3[-_]?\d{3}|sha-?(?:1|224|256|384|512)"
_BY_EXTENSION = re.compile(
    rf"(?P<subject>.*)\.(?P<label>{_ALGORITHM}|sha|sfv)(sums?)?(\.txt)?", re.IGNORECASE | re.DOTALL
)
_BY_NAME = re.compile(
    rf"(.*[._ -])?((?P<label>{_ALGORITHM})([_ -]?(check)?sums?)?|(check|sha|b2)sums?|hashdeep)"
    r"(\.(txt|lst|asc|csv|tsv))?",
    re.IGNORECASE,
)
PARTS_OF_NAMES = ("md5", "sha", "sum", "sfv", "manifest", "hashdeep")
"""One of these is in the name of every list."""
_UNDECODED = re.compile("[\ufffd\udc80-\udcff]")
_MAX_LINE = 1 << 16
_DIGEST = r"(?P<digest>[0-9A-Fa-f]{32,128})"
_LINES = tuple(
    re.compile(pattern)
    for pattern in (
        rf"(?P<escaped>\\)?{_DIGEST}(?:[ \t][ *]?(?P<name>.*))?",  # md5sum, `md5 -r`, BagIt, or a bare digest
        rf"(?P<escaped>\\)?(?P<label>[\w/-]+) ?\((?P<name>.+)\) ?= ?{_DIGEST} *",  # BSD and OpenSSL
        rf"(?P<label>MD5|SHA\d+) +{_DIGEST} +(?P<name>\S.*)",  # PowerShell's Get-FileHash
    )
)
_SFV_LINES = (re.compile(r"(?P<name>.*\S)[ \t]+(?P<digest>[0-9A-Fa-f]{8}) *"),)
_NO_ENTRY = re.compile(r"[#;].*|[\s-]*|Algorithm +Hash +Path *|\w+ hash of .*|CertUtil: .*|%%%% .*")
_HEADING = re.compile(r"(?=.*[,;\t])(?=.*(md5|sha|hash|sum))", re.IGNORECASE)
_ESCAPES = {r"\\": "\\", r"\n": "\n", r"\r": "\r"}
_BY_LENGTH = {
    32: ("md5",),
    40: ("sha1",),
    56: ("sha224", "sha3_224"),
    64: ("sha256", "sha3_256", "blake2s"),
    96: ("sha384", "sha3_384"),
    128: ("sha512", "sha3_512", "blake2b"),
}


def is_named_like_a_list(path: str) -> bool:
    name = names.basename(path)
    return bool(_named_as_a_list(name) or names.MANIFEST.fullmatch(name))


def _named_as_a_list(name: str) -> re.Match[str] | None:
    return _BY_EXTENSION.fullmatch(name) or _BY_NAME.fullmatch(name)


def _label_in(name: str) -> str:
    """The algorithm that a list is named after, if any."""
    return (found["label"] or "") if (found := _named_as_a_list(name)) else ""


def algorithms_of_length(digest: str) -> tuple[str, ...]:
    """The algorithms that an unlabelled digest may be of, the likeliest first."""
    return _BY_LENGTH.get(len(digest), ())


def subject_of(name: str) -> str:
    """What a sidecar is named after: `a.tif` for `a.tif.md5`. It is empty for a list such as `MD5SUMS`."""
    return extension["subject"] if (extension := _BY_EXTENSION.fullmatch(name)) else ""


def claims_in(file: PackageFile) -> Iterator[Claim | None]:
    """Of a list that lies in no package. None stands for a line that cannot be read."""
    label = _label_in(file.path)
    for at, (_, line) in enumerate(_lines(file)):
        claim = None if _UNDECODED.search(line) else _claim(line, file.path, label, is_manifest=False)
        if claim or at or not _HEADING.match(line):
            yield claim


class Lists:
    def __init__(self, files: Files) -> None:
        self._files = files

    def read(self, path: str) -> Statement:
        """A claim has an empty label where nothing but the length of its digest tells the algorithm."""
        name = names.basename(path)
        manifest, extension = names.MANIFEST.fullmatch(name), _BY_EXTENSION.fullmatch(name)
        folder, label = path.removesuffix(name), manifest[2] if manifest else _label_in(name)
        claims, first_two, lines, first_unread = Spool[Claim](), list[Claim](), 0, 0
        for number, line in _lines(self._files[path]):
            claim = _claim(line, path, label, is_manifest=bool(manifest))
            if claim and _UNDECODED.search(line):
                claim = self._by_its_bytes(claim, folder)
            is_heading = not lines and not claim and bool(_HEADING.match(line))
            lines += not is_heading
            if not (first_unread or is_heading or (claim and claim.spellings)):
                first_unread = number
            if claim:
                first_two = [*first_two, claim][:2]
                if claim.spellings:
                    claims.append(claim)
        only = first_two[0] if len(first_two) == 1 else None
        if only and extension and (subject := self._subject(path, extension["subject"], only)):
            return Statement(path, Spool([Claim((subject,), path, checksums=only.checksums)]))
        is_bag = bool(manifest) and f"{folder}bagit.txt" in self._files
        unread = lines - len(claims)
        may_be_data = not (is_bag or _named_as_a_list(name)) or unread > len(claims)
        is_manifest = is_bag or f"/{folder}".endswith("/metadata/")  # Archivematica's transfers have theirs there.
        cause = (
            f"No file and checksum could be read from {unread:,} of its lines, starting with line {first_unread}. "
            "Correct that, or save the file as UTF-8."
        )
        return Statement(
            path,
            claims,
            bases=(extension["subject"],) if extension else (),
            kind="manifest" if is_manifest and not may_be_data else "list",
            may_be_data=may_be_data,
            lists_a_package=is_bag,
            unread=cause if unread else "",
        )

    def _by_its_bytes(self, claim: Claim, folder: str) -> Claim | None:
        """A name in another encoding can be read only where a file has those very bytes as its name."""
        spellings = (names.readable(names.tidy(one)) for one in claim.spellings)
        found = next((one for one in spellings if folder + one in self._files), None)
        return claim._replace(spellings=(found,)) if found else None

    def _subject(self, path: str, subject: str, claim: Claim) -> str | None:
        """The name of the file that a list of one entry is the sidecar of: `a.tif` for `a.tif.md5` or `a.md5`."""
        beside = path.removesuffix(names.basename(path)) + subject
        written = {names.basename(spelling) for spelling in claim.spellings}
        if beside in self._files:  # The name in a sidecar is often one that the file had before.
            return subject
        same_stem = (other for other, _ in self._files.pairs(f"{beside}.") if other.rpartition(".")[0] == beside)
        others = (names.basename(other) for other in same_stem if "/" not in other[len(beside) :])
        siblings = [name for name in others if not is_named_like_a_list(name) and (not written or name in written)]
        return siblings[0] if len(siblings) == 1 else None


def _lines(entry: PackageFile) -> Iterator[tuple[int, str]]:
    """Those that are no comment or heading, numbered. A byte-order mark is followed, and nothing is guessed."""
    with open(entry.place, "rb") if entry.offset is None else io.BytesIO(b"".join(entry.chunks())) as file:
        encoding, mark = identify_sig_or_bom(file.read(4))
        file.seek(len(mark) if encoding == "utf_8" else 0)
        is_utf8 = encoding in (None, "utf_8")
        with io.TextIOWrapper(file, encoding or "utf_8", errors="surrogateescape" if is_utf8 else "replace") as text:
            lines = (line.removesuffix("\n") for line in iter(partial(text.readline, _MAX_LINE), ""))
            yield from ((number, line) for number, line in enumerate(lines, 1) if not _NO_ENTRY.fullmatch(line))


def _row_of_a_table(line: str, source: str) -> Claim | None:
    """As hashdeep and spreadsheets write it. Any cell may be the path, and the likeliest comes last."""
    cells = [cell.strip() for cell in next(csv.reader([line], delimiter=max("\t;,", key=line.count)), [])]
    found = [cell for cell in cells if re.fullmatch(_DIGEST, cell) and algorithms_of_length(cell)]
    others = (cell for cell in cells if cell and cell not in found and not digests.algorithm(cell))
    paths = sorted((cell.replace("\\", "/") for cell in others), key=lambda cell: ("." in cell, "/" in cell))
    return Claim(tuple(paths[-4:]), source, checksums=(("", max(found, key=len)),)) if found and paths else None


def _claim(line: str, source: str, label: str, *, is_manifest: bool) -> Claim | None:
    is_sfv = label.lower() == "sfv"
    patterns = _SFV_LINES if is_sfv else _LINES
    if not (match := next(filter(None, (pattern.fullmatch(line.lstrip()) for pattern in patterns)), None)):
        return None if is_sfv else _row_of_a_table(line, source)
    parts = match.groupdict()
    digest, name = parts["digest"], parts["name"] or ""
    if is_sfv:
        label = "CRC32"
    elif parts.get("label"):
        label = parts["label"]
    elif not algorithms_of_length(digest):
        return None
    elif not is_manifest and digests.algorithm(label) not in algorithms_of_length(digest):
        label = ""  # People put the output of sha256sum into a file that is named after MD5.
    if parts.get("escaped"):
        name = re.sub(r"\\[\\nr]", lambda escape: _ESCAPES[escape[0]], name)
    forms = (
        name,
        name.strip(),
        name.strip().replace("\\", "/"),
        unquote(name, errors="backslashreplace") if is_manifest else name,
    )
    spellings = () if name.strip() in ("", "-") else tuple(dict.fromkeys(forms))
    return Claim(spellings, source, checksums=((label, digest),))
