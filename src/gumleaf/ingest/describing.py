"""The METS that a SIP gives an asset that exists: its own, or the asset's with what the SIP says put in."""

import itertools
import time
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from attrs import evolve

from gumleaf.base.spill import Spool
from gumleaf.metadata import editing, writing, xml
from gumleaf.metadata.description import describe
from gumleaf.metadata.fingerprint import fingerprint
from gumleaf.metadata.inheriting import Inheritance
from gumleaf.metadata.mets import Mets
from gumleaf.sip import extract
from gumleaf.sip.files import PackageFile
from gumleaf.sip.model import Sip


class _Unmeasured:
    """A fingerprint ignores sizes and checksums, so this can stand in for any file."""

    size, sha256 = 0, ""


class Described:
    """A depositor's METS, and an edited DIP's, replace the asset's. Any other says only what it was given."""

    def __init__(self, sip: Sip, work: Path) -> None:
        self._sip, self._work, self._numbers = sip, work, itertools.count()
        self._title = self._lone_title()
        self.replaces_all = sip.has_own_mets and self._title is None

    def says_nothing_new(self, stored: Mets) -> bool:
        """For a stored METS of the same files."""
        if self._title is not None:
            return self._title in ("", describe(stored).title) or self._is_like(stored)
        if self._is_like(stored):
            return True
        return not self.replaces_all and self._fingerprint(self._inheriting(stored)[1]) == self._fingerprint(stored)

    def applied_to(self, stored: Mets, *, same_files: bool) -> Sip:
        keeps_file_list = self._title is not None and same_files
        file, document = (None, stored) if keeps_file_list else self._inheriting(stored)
        if self._title and self._title != describe(document).title:
            file, document = self._written(editing.with_title(document, self._title))
        return evolve(self._sip, mets=file, document=document) if file else self.with_unchanged(stored)

    def with_unchanged(self, stored: Mets) -> Sip:
        file, document = self._written(stored.chunks())
        return evolve(self._sip, mets=file, document=document)

    def _inheriting(self, stored: Mets) -> tuple[PackageFile, Mets]:
        sip = self._sip
        inheritance = Inheritance(stored, sip.content)
        return self._written(
            writing.generate(sip.external_id, sip.content.pairs(), sip.files, sip.sections(), inheritance)
        )

    def _lone_title(self) -> str | None:
        """The title, or an empty one, if the METS has only that and a file list: as from `pack` or a plain folder."""
        sip = self._sip
        if sip.kind != "native":
            return "" if next(iter(sip.sections()), None) is None and not sip.has_own_mets else None
        if not sip.submitted.summary.is_written_by_gumleaf or sip.submitted.summary.is_from_a_dip:
            return None
        title = next(map(xml.text_of, sip.submitted.elements("dmdSec")), "")
        paths = Spool(claim.spellings[0].removeprefix("content/") for claim in sip.submitted.claims())
        files = ((path, _Unmeasured()) for path in paths)
        bare = writing.generate(sip.external_id, files, len(paths), [writing.title_section(title)] if title else [])
        return title if self._is_like(self._written(bare)[1]) else None

    def _is_like(self, other: Mets) -> bool:
        return self._fingerprint(other) == self._own_fingerprint

    @cached_property
    def _own_fingerprint(self) -> str:
        return self._fingerprint(self._sip.submitted)

    def _fingerprint(self, document: Mets) -> str:
        """Dates of files change whenever they are packed. In a METS that comes alone, someone has changed them."""
        return fingerprint(document, self._sip.external_id, with_file_dates=not self._sip.files)

    def _written(self, chunks: Iterable[bytes]) -> tuple[PackageFile, Mets]:
        file = extract.keep(self._work, f"mets-{next(self._numbers)}.xml", chunks, time.time_ns())
        return file, Mets(file.on_its_own(), "mets.xml", is_stored=True)
