"""The METS that a SIP gives an asset that exists: its own, or the asset's with what the SIP says put in."""

import copy
import time
from pathlib import Path

from attrs import evolve

from gumleaf.metadata import inheriting, mets, writing
from gumleaf.metadata.fingerprint import fingerprint
from gumleaf.metadata.xml import DC, Element, M
from gumleaf.sip import extract
from gumleaf.sip.model import Sip


class Described:
    """A depositor's METS, and an edited DIP's, replace the asset's. Any other says only what it was given."""

    def __init__(self, sip: Sip) -> None:
        self.sip = sip
        self.root = mets.parse(sip.mets.blob, "mets.xml")
        self._title = " ".join(self.root.findtext(f"{M}dmdSec/{M}mdWrap/{M}xmlData/{{{DC}}}title", "").split())
        self._is_title_only = not writing.is_from_a_dip(self.root) and self._has_only_files_and_title()
        self.replaces_all = sip.has_own_mets and not self._is_title_only

    def applied_to(self, stored: Element, *, same_files: bool) -> Element:
        if self._is_title_only and same_files:
            merged = copy.deepcopy(stored.getroottree()).getroot()
        elif self._is_title_only:
            merged = inheriting.parsed(b"".join(writing.generate(self.sip.external_id, self.sip.content, [])))
            inheriting.inherit(merged, stored, self.sip.content)
        else:
            inheriting.inherit(merged := copy.deepcopy(self.root), stored, self.sip.content)
        if self._is_title_only and self._title:
            inheriting.set_title(merged, self._title)
        return merged

    def says_nothing_new(self, stored: Element) -> bool:
        """For a stored METS of the same files. Its fingerprint is taken afresh, since the rules may have changed."""
        theirs = fingerprint(stored, self.sip.external_id)
        if theirs == self.sip.metadata_fingerprint or self.replaces_all:
            return theirs == self.sip.metadata_fingerprint
        return theirs == fingerprint(self.applied_to(stored, same_files=True), self.sip.external_id)

    def sip_for(self, stored: Element, work: Path, *, same_files: bool) -> Sip:
        return self.sip_with(self.applied_to(stored, same_files=same_files), work)

    def sip_with(self, merged: Element, work: Path) -> Sip:
        entry = extract.keep(work, "inherited-mets.xml", [inheriting.serialised(merged)], time.time_ns())
        return evolve(self.sip, mets=entry, metadata_fingerprint=fingerprint(merged, self.sip.external_id))

    def _has_only_files_and_title(self) -> bool:
        """As `gumleaf pack` writes it, and as it is generated for a plain folder."""
        if not mets.is_written_by_gumleaf(self.root):
            return False
        sip = self.sip
        paths = sip.content or [claim.spellings[0].removeprefix("content/") for claim in sip.claims]
        sections = [writing.title_section(self._title)] if self._title else []
        # A fingerprint ignores sizes and checksums, so any file can stand in for each.
        bare = b"".join(writing.generate(sip.external_id, dict.fromkeys(paths, sip.mets), sections))
        return fingerprint(inheriting.parsed(bare), sip.external_id) == sip.metadata_fingerprint
