"""Where a list lies in its package, and which files its paths mean."""

import posixpath
import re
from collections.abc import Iterable
from functools import reduce

from attrs import frozen

from gumleaf.base.spill import Spool
from gumleaf.model import names
from gumleaf.model.claims import Claim
from gumleaf.sip.checksums.statement import Statement
from gumleaf.sip.files import Files, Tree

_METADATA_FOLDERS = ("metadata", "header")  # Archivematica's and E-ARK's, and eCH-0160's
_TRANSFER_RECORD = re.compile(r"(^|/)(submissionDocumentation|metadata/transfers|logs/transfers)/")
_AIP_METS = re.compile(r"METS\.[0-9a-fA-F-]{36}\.xml")
_AIP_METADATA = re.compile(r"(^|/)objects/metadata/")


def is_transfer_record(path: str) -> bool:
    """Archivematica keeps the lists and METS of a transfer, and then renames, replaces and deletes its files."""
    return bool(_TRANSFER_RECORD.search(path))


def is_mets_of_an_aip(path: str) -> bool:
    """Archivematica's."""
    return bool(_AIP_METS.fullmatch(names.basename(path)))


def may_have_changed_since(source: str, path: str) -> bool:
    """Whether a sound package may hold a changed file at `path`, and its old checksum in `source`."""
    if is_transfer_record(source):
        return posixpath.dirname(path) != posixpath.dirname(source)
    if names.basename(source).startswith("tagmanifest-"):  # People edit a bag's description after making the bag.
        return names.basename(path) == "bag-info.txt"
    # Archivematica's re-ingest can replace metadata.csv without touching its PREMIS object.
    return names.is_mets(source) and bool(_AIP_METADATA.search(path))


@frozen
class Located:
    found: Spool[tuple[str, Claim]]
    missing: Spool[str]
    is_guess: bool = False
    """The paths fit only without their leading folders."""


class Layout:
    def __init__(self, files: Files, content_prefix: str) -> None:
        self._files = files
        wrapper = "" if content_prefix else Tree(files).wrapper(counting_folders=False)
        self._tops = tuple(dict.fromkeys((wrapper or content_prefix.rstrip("/"), "")))

    def is_at_the_top(self, path: str) -> bool:
        """At the root of the package or of its content, or in the folder for metadata there."""
        folder = posixpath.dirname(path)
        parent, name = posixpath.split(folder)
        return folder in self._tops or (name in _METADATA_FOLDERS and parent in self._tops)

    def locate(self, statement: Statement) -> Located:
        claims, folder = statement.claims, posixpath.dirname(statement.path)
        bases = self._bases(statement)
        # A deep list keeps to one base, or a file that it lacks would be confused with a namesake elsewhere.
        for tried in [bases] if self.is_at_the_top(statement.path) else [[base] for base in bases]:
            if (located := self._below(tried, claims, "")).found:
                return located
        # A list that was made from another folder has paths such as `/home/ada/scans/1.tif`.
        written = (claim.spellings[-1] for claim in claims)
        shared = reduce(lambda one, other: posixpath.commonprefix([one, other]), written, next(written, "")).split("/")[
            :-1
        ]
        for depth in range(len(shared), max(len(shared) - 4, 0), -1):
            if (located := self._below([folder], claims, "/".join(shared[:depth]) + "/")).found:
                return Located(located.found, located.missing, is_guess=True)
        return self._below([folder], claims, "")

    def _bases(self, statement: Statement) -> list[str]:
        folder = posixpath.dirname(statement.path)
        parent, name = posixpath.split(folder)
        bases = [folder, *(posixpath.join(folder, base) for base in statement.bases)]
        if name == "metadata":
            bases = [posixpath.join(parent, "objects"), *bases, parent]
        if not statement.promises_completeness:
            bases += [*self._tops, *(posixpath.join(top, "objects") for top in self._tops)]
        return list(dict.fromkeys(bases))

    def _below(self, bases: list[str], claims: Iterable[Claim], prefix: str) -> Located:
        found: Spool[tuple[str, Claim]] = Spool()
        unfound: Spool[Claim] = Spool()
        used = bases[0]
        for claim in claims:
            candidates = (
                (base, self._file(posixpath.join(base, spelling.removeprefix(prefix))))
                for base in bases
                for spelling in claim.spellings
            )
            if hit := next(((base, path) for base, path in candidates if path), None):
                used = hit[0]
                found.append((hit[1], claim))
            else:
                unfound.append(claim)
        missing = (posixpath.join(used, claim.spellings[-1].removeprefix(prefix)) for claim in unfound)
        return Located(found, Spool(posixpath.normpath(path) for path in missing))

    def _file(self, path: str) -> str | None:
        found = self._files.find(posixpath.normpath(path))
        return found[0] if found else None
