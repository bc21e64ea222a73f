"""Where a list lies in its package, and which files its paths mean."""

import posixpath
from functools import reduce
from itertools import filterfalse

from attrs import frozen

from gumleaf.base.spill import Spool
from gumleaf.model import names
from gumleaf.model.claims import Claim
from gumleaf.sip.checksums.statement import Statement
from gumleaf.sip.files import Files, Tree

_METADATA_FOLDERS = ("metadata", "header")  # Archivematica's and E-ARK's, and eCH-0160's


@frozen
class Located:
    found: Spool[tuple[str, Claim]]
    missing: Spool[str]
    is_guess: bool
    """The paths are relative, but fit only without their leading folders."""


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
        bases, beside = self._bases(statement), [posixpath.dirname(statement.path)]
        # A deep list keeps to one base, or a file that it lacks would be confused with a namesake elsewhere.
        for tried in [bases] if self.is_at_the_top(statement.path) else [[base] for base in bases]:
            if (located := self._below(tried, statement)).found:
                return located
        # A list that was made from another folder has paths such as `/home/ada/scans/1.tif`.
        written = (claim.spellings[-1] for claim in statement.claims)
        shared = reduce(lambda one, other: posixpath.commonprefix([one, other]), written, next(written, ""))
        prefixes = [shared[: at + 1] for at, letter in enumerate(shared) if letter == "/"]
        for prefix in reversed(prefixes[-4:]):
            if (located := self._below(beside, statement, prefix)).found:
                return located
        return self._below(beside, statement)

    def _bases(self, statement: Statement) -> list[str]:
        folder = posixpath.dirname(statement.path)
        parent, name = posixpath.split(folder)
        bases = [folder, *(posixpath.join(folder, base) for base in statement.bases)]
        if name == "metadata":
            bases = [posixpath.join(parent, "objects"), *bases, parent]
        if not statement.lists_a_package:
            bases += [*self._tops, *(posixpath.join(top, "objects") for top in self._tops)]
        return list(dict.fromkeys(bases))

    def _below(self, bases: list[str], statement: Statement, prefix: str = "") -> Located:
        """`md5sum * > MD5SUMS` lists the list itself, half written. That is left out, and so is litter."""
        found, unfound, used = Spool[tuple[str, Claim]](), Spool[str](), bases[0]
        for claim in statement.claims:
            spellings = [spelling.removeprefix(prefix) for spelling in claim.spellings]
            hits = ((base, path) for base in bases for one in spellings if (path := self._file(base, one)))
            used, path = next(hits, (used, ""))
            if not path:
                unfound.append(spellings[-1])
            elif path != statement.path and not names.is_litter(path):
                found.append((path, claim))
        missing = (posixpath.normpath(posixpath.join(used, path)) for path in unfound)
        is_guess = bool(prefix) and not names.escapes(prefix)
        return Located(found, Spool(filterfalse(names.is_litter, missing)), is_guess)

    def _file(self, base: str, path: str) -> str | None:
        found = self._files.find(posixpath.normpath(posixpath.join(base, path)))
        return found[0] if found else None
