"""Reads checksum lists, sidecars, and the manifests of bags that lie among the content."""

import math
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

import charset_normalizer

from gumleaf.base import digests
from gumleaf.model import names
from gumleaf.model.claims import Claim
from gumleaf.sip.checksums.statement import Statement
from gumleaf.sip.extract import Entry

_ALGORITHM = r"md5|sha3[-_]?\d{3}|sha-?(?:1|224|256|384|512)"
_BY_EXTENSION = re.compile(
    rf"(?P<subject>.*)\.(?P<label>{_ALGORITHM}|sha|sfv)(sums?)?(\.txt)?", re.IGNORECASE | re.DOTALL
)
_BY_NAME = re.compile(
    rf"(.*[._ -])?((?P<label>{_ALGORITHM})([_ -]?(check)?sums?)?|(check|sha|b2)sums?)(\.(txt|lst|asc))?", re.IGNORECASE
)
_PART_OF_EVERY_NAME = re.compile("md5|sha|sum|sfv|manifest")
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
_NO_ENTRY = re.compile(r"[#;].*|[\s-]*|Algorithm +Hash +Path *|\w+ hash of .*|CertUtil: .*")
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
    if not _PART_OF_EVERY_NAME.search(name.lower()):  # This spares most files the slower patterns.
        return False
    return bool(_BY_EXTENSION.fullmatch(name) or _BY_NAME.fullmatch(name) or names.MANIFEST.fullmatch(name))


def algorithms_of_length(digest: str) -> tuple[str, ...]:
    """The algorithms that an unlabelled digest may be of, the likeliest first."""
    return _BY_LENGTH.get(len(digest), ())


class Lists:
    def __init__(self, files: Mapping[str, Entry]) -> None:
        self._files = files

    def read(self, path: str) -> Statement:
        """A claim has an empty label where nothing but the length of its digest tells the algorithm."""
        name = names.basename(path)
        manifest, extension = names.MANIFEST.fullmatch(name), _BY_EXTENSION.fullmatch(name)
        titled = extension or _BY_NAME.fullmatch(name)
        label = manifest[2] if manifest else (titled and titled["label"]) or ""
        # The library is to follow a byte-order mark and not to guess, so its judging of the text is turned off.
        text = charset_normalizer.from_bytes(
            Path(self._files[path].blob).read_bytes(),
            cp_isolation=["utf_8", "utf_16"],
            steps=1,
            chunk_size=8,
            threshold=math.inf,
            preemptive_behaviour=False,
        ).best()
        if text is None:
            return Statement(path, [], unread="It is not UTF-8, nor UTF-16 with a byte-order mark. Save it as UTF-8.")
        lines = [line for line in re.split(r"\r\n?|\n", str(text)) if not _NO_ENTRY.fullmatch(line)]
        claims = [claim for line in lines if (claim := _claim(line, path, label, is_manifest=bool(manifest)))]
        if len(claims) == 1 and extension and (subject := self._subject(path, extension["subject"], claims[0])):
            return Statement(path, [Claim((subject,), path, checksums=claims[0].checksums)], may_be_stale=True)
        claims = [claim for claim in claims if claim.spellings]
        folder = path.removesuffix(name)
        is_bag = bool(manifest) and f"{folder}bagit.txt" in self._files
        unread = len(lines) - len(claims)
        return Statement(
            path,
            claims,
            bases=(extension["subject"],) if extension else (),
            may_be_data=not (titled or is_bag) or unread > len(claims),
            promises_completeness=is_bag and f"{folder}fetch.txt" not in self._files,
            unread=f"No file and checksum could be read from {unread:,} of its lines." if unread else "",
        )

    def _subject(self, path: str, subject: str, claim: Claim) -> str | None:
        """The name of the file that a list of one entry is the sidecar of: `a.tif` for `a.tif.md5` or `a.md5`."""
        beside = path.removesuffix(names.basename(path)) + subject
        written = {names.basename(spelling) for spelling in claim.spellings}
        if beside in self._files:  # The name in a sidecar is often one that the file had before.
            return subject
        siblings = [name for name in self._by_stem.get(beside, ()) if not written or name in written]
        return siblings[0] if len(siblings) == 1 else None

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self._files:
            if "." in (name := names.basename(path)) and not is_named_like_a_list(path):
                found.setdefault(path.rpartition(".")[0], []).append(name)
        return found


def _claim(line: str, source: str, label: str, *, is_manifest: bool) -> Claim | None:
    is_sfv = label.lower() == "sfv"
    patterns = _SFV_LINES if is_sfv else _LINES
    if not (match := next(filter(None, (pattern.fullmatch(line.lstrip()) for pattern in patterns)), None)):
        return None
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
    forms = (name, name.strip(), name.strip().replace("\\", "/"), unquote(name) if is_manifest else name)
    spellings = () if name.strip() in ("", "-") else tuple(dict.fromkeys(forms))
    return Claim(spellings, source, checksums=((label, digest),))
