"""The METS that a SIP gives an asset: its own, or the asset's with what the SIP says put in. Given fields come last."""

import itertools
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from attrs import evolve

from gumleaf.aip.reader import Reader
from gumleaf.base.problems import Damage
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.metadata import editing, marks, packed, writing
from gumleaf.metadata.description import the_whole
from gumleaf.metadata.fingerprint import fingerprint, of_carried_sections
from gumleaf.metadata.inheriting import Inheritance
from gumleaf.metadata.mets import Mets
from gumleaf.model.fields import Fields
from gumleaf.model.records import GivenFields
from gumleaf.sip import extract
from gumleaf.sip.files import PackageFile
from gumleaf.sip.model import Sip


def given_so_far(reader: Reader) -> dict[str, list[list[str]]]:
    """For each field, the values that each ingest has given it, the oldest first. A damaged record adds none."""
    found: dict[str, list[list[str]]] = {}
    for commit in (one for one in reader.history.commits if "record.json" in one.files):
        with suppress(Damage):
            given = reader.record(commit).given
            for name, values in given.fields.items() if given else ():
                found.setdefault(name, []).append(values)
    return found


class _Unmeasured:
    """A fingerprint ignores sizes and checksums, so this can stand in for any file."""

    size, sha256 = 0, ""


class Described:
    """A depositor's METS, and an edited DIP's, replace the asset's. Any other says only what it was given."""

    def __init__(self, sip: Sip, given: Fields, work: Path) -> None:
        self._sip, self._given, self._work, self._numbers = sip, given, work, itertools.count()

    @property
    def replaces_all(self) -> bool:
        return self._sip.has_own_mets and self._packed is None

    @cached_property
    def fields(self) -> Fields:
        """Those that it sets, whether `pack` or the ingest was given them."""
        return (self._packed or {}) | self._given

    def for_the_record(self, *, is_new: bool = False) -> GivenFields | None:
        """The METS of a new asset from `pack` is stored as it is, and so shows by itself what was given."""
        if is_new and not self._given:
            return None
        return GivenFields(fields=self.fields, mets_fingerprint=self._own_fingerprint) if self.fields else None

    def came_with(self, given: GivenFields | None) -> bool:
        """Whether those fields were put into this SIP's METS."""
        return given is not None and given.mets_fingerprint == self._own_fingerprint

    def is_all_of(self, stored: Mets) -> bool:
        """Whether the stored METS is this one from `pack`, with no fields given beside it."""
        return not self._given and self._is_like(stored)

    def has_its_fields(self, stored: Mets) -> bool:
        return not self.fields or not the_whole(stored).changes(self.fields)

    def says_nothing_new(self, stored: Mets) -> bool:
        """For a stored METS of the same files, and apart from the fields that it sets."""
        if self._packed is not None or self._is_like(stored) or self._differs_only_by_its_files(stored):
            return True
        if not self.replaces_all:
            return self._fingerprint(self._inheriting(stored)[1]) == self._fingerprint(stored)
        if self._sip.kind == "native" or any(section.get(marks.ABOUT) for section in stored.leading_sections()):
            return False
        # Storage format 1 carried less of another's METS. That METS is among the files, which are the same.
        return of_carried_sections(stored) == of_carried_sections(self._without_repeats(None)) != "0"

    def on_its_own(self) -> Sip:
        """A depositor's METS that the given fields change is kept as it came, too."""
        sip = self._sip
        if not self._given or not the_whole(sip.submitted).changes(self._given):
            return sip
        changed = self.with_fields_in(sip.submitted)
        if sip.kind != "native" or not self.replaces_all:
            return changed
        as_it_came = (f"submission/{sip.submitted.name}", sip.mets)
        return evolve(changed, attachments=DiskDict(itertools.chain(sip.attachments.pairs(), [as_it_came])))

    def applied_to(self, stored: Mets, *, same_files: bool) -> Sip:
        keeps_file_list = self._packed is not None and same_files
        return self.with_fields_in(stored if keeps_file_list else self._inheriting(stored)[1])

    def with_fields_in(self, document: Mets) -> Sip:
        return self._with(editing.with_fields(document, self.fields) if self.fields else document.chunks())

    def with_unchanged(self, stored: Mets) -> Sip:
        return self._with(stored.chunks())

    def _with(self, chunks: Iterable[bytes]) -> Sip:
        file, document = self._written(chunks)
        return evolve(self._sip, mets=file, document=document)

    def _differs_only_by_its_files(self, stored: Mets) -> bool:
        """Whether the stored METS is this one, but for the sections that repeat a file which both have."""
        sip = self._sip
        if not any(section.repeats_a_file for section in sip.sections()):
            return False
        forms = map(self._without_repeats, (None, Inheritance(stored, sip.content)))
        return self._fingerprint(stored) in map(self._fingerprint, forms)

    def _without_repeats(self, additions: Inheritance | None) -> Mets:
        sip = self._sip
        others = (section for section in sip.sections() if not section.repeats_a_file)
        return self._written(writing.generate(sip.external_id, sip.content.pairs(), sip.files, others, additions))[1]

    def _inheriting(self, stored: Mets) -> tuple[PackageFile, Mets]:
        sip = self._sip
        inheritance = Inheritance(stored, sip.content)
        return self._written(
            writing.generate(sip.external_id, sip.content.pairs(), sip.files, sip.sections(), inheritance)
        )

    @cached_property
    def _packed(self) -> Fields | None:
        """The fields, if the METS has only those and a file list: as from `pack` or a plain folder."""
        sip = self._sip
        if sip.kind != "native":
            return {} if next(iter(sip.sections()), None) is None and not sip.has_own_mets else None
        if not sip.submitted.summary.is_written_by_gumleaf or sip.submitted.summary.is_from_a_dip:
            return None
        fields = packed.fields_in(sip.submitted)
        paths = Spool(claim.spellings[0].removeprefix("content/") for claim in sip.submitted.claims())
        files = ((path, _Unmeasured()) for path in paths)
        bare = writing.generate(sip.external_id, files, len(paths), packed.sections(fields))
        return fields if self._is_like(self._written(bare)[1]) else None

    def _is_like(self, other: Mets) -> bool:
        return self._fingerprint(other) == self._own_fingerprint

    @cached_property
    def _own_fingerprint(self) -> str:
        return self._fingerprint(self._sip.submitted)

    def _fingerprint(self, document: Mets) -> str:
        """Dates of files change whenever they are packed. In a METS that comes alone, someone has changed them."""
        return fingerprint(document, self._sip.external_id, with_file_dates=not self._sip.files)

    def _written(self, chunks: Iterable[bytes]) -> tuple[PackageFile, Mets]:
        return written(self._work, f"mets-{next(self._numbers)}.xml", chunks)


def written(work: Path, name: str, chunks: Iterable[bytes]) -> tuple[PackageFile, Mets]:
    """A METS of gumleaf's own making, as a file in the work folder."""
    file = extract.keep(work, name, chunks, time.time_ns())
    return file, Mets(file.on_its_own(), "mets.xml", is_stored=True)
