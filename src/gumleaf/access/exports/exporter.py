"""Takes one asset or collection through the gate, and into the folder of an export."""

import os
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import get_args

from attrs import evolve, frozen

from gumleaf.access import delivery
from gumleaf.access import source as sources
from gumleaf.access.exports import folder as folders
from gumleaf.access.exports import rights as stating
from gumleaf.access.exports.package import Builder, Holding
from gumleaf.access.gate import Admission, Gate
from gumleaf.access.source import Source
from gumleaf.auditlog import log_entries
from gumleaf.base import durable, stopping
from gumleaf.base.problems import (
    Code,
    GumleafError,
    Problem,
    SystemFault,
    classify,
    fault,
    first_of,
    outcome_of,
    unknown,
)
from gumleaf.base.streams import read_file, sha256
from gumleaf.base.text import count, one_line
from gumleaf.catalogue import holdings
from gumleaf.metadata import curation_xml, eark
from gumleaf.metadata.eark import Head
from gumleaf.model import ids, names
from gumleaf.model.exports import ExportOutcome, ExportResult
from gumleaf.operations import Export, Retrieve
from gumleaf.policy import Principal
from gumleaf.preservation import downloads, recalling
from gumleaf.repository import Repository


def gate_for(repository: Repository, who: Principal, order: Export, external_id: str) -> Gate:
    override = one_line(order.override or "") or None
    return Gate(repository, who, Retrieve(external_id, premis=True, override=override), is_an_export=True)


def state_of(gate: Gate, who: Principal, admission: Admission) -> str:
    """Audits do not count. A deletion does, even in an earlier version, since the history may have named the file."""
    rights, record = stating.of(gate.rights, who), gate.source.commit.files["record.json"].sha256
    said = " ".join([record, admission.label, *gate.source.reader.history.tombstones]).encode()
    return sha256(chain([said], curation_xml.dump(rights.own), curation_xml.dump(rights.inherited)))


def failure(repository: Repository, asset_id: str, error: GumleafError) -> ExportResult:
    with repository.catalogue.reading() as connection:
        external_id = holdings.external_id(connection, asset_id)
    named = (one for one in get_args(ExportOutcome) if one == outcome_of(error))
    otherwise: ExportOutcome = "error" if isinstance(error, SystemFault) else "damaged"
    outcome: ExportOutcome = next(named, otherwise)
    return ExportResult(external_id=external_id, asset_id=asset_id, outcome=outcome, problems=list(error.problems))


@frozen(repr=False)
class Exporter:
    repository: Repository
    who: Principal
    order: Export
    folder: Path
    top: str | None
    """The asset id of what was asked for. None for the whole archive."""
    job_id: str
    staging: Callable[[], Path]
    """Gives a folder beside the packages, which recovery clears."""

    def export(self, asset_id: str) -> ExportResult:
        with self.repository.catalogue.reading() as connection:
            external_id = holdings.external_id(connection, asset_id) or asset_id
        gate = None
        try:
            gate = gate_for(self.repository, self.who, self.order, external_id)
            return self._exported(gate)
        except GumleafError as error:
            result = self._waiting(gate, asset_id, error) or failure(self.repository, asset_id, error)
        log_entries.record_export(self.repository, result, self.who.name)
        return evolve(result, is_collection=bool(gate and gate.rights.own.is_collection))

    def _exported(self, gate: Gate) -> ExportResult:
        source, stored = gate.source, gate.rights
        if self.top and self.top not in stored.whole.line and not stored.damage:
            raise unknown("It has been moved out of the collection since the export began.")
        admission, rights = gate.decide(), stating.of(stored, self.who)
        head = Head(
            external_id=source.external_id,
            collection=rights.own.collection,
            is_collection=rights.own.is_collection,
            place=source.commit.place,
            state=state_of(gate, self.who, admission),
            job_id=self.job_id,
        )
        holding, package = Holding.of(source), self.folder / delivery.name_of(source, ids.address(source.asset_id))
        result = ExportResult(
            external_id=source.external_id,
            asset_id=source.asset_id,
            outcome="exported",
            is_collection=head.is_collection,
            package=package.name,
            version=source.commit.version,
            revision=source.commit.revision,
            files=sum(1 for _ in holding.content()),
            bytes=sum(file.size for file in holding.content()),
            warnings=first_of(self._warnings(holding)),
        )
        if outcome := _as_it_lies(package, head):
            return evolve(result, outcome=outcome, sha256=sha256(read_file(package / eark.METS)))
        gate.admit()
        staging = self.staging()
        try:
            builder = Builder(self.repository, holding, built := staging / package.name)
            digest = builder.build(head, rights)
            folders.make_durable(built)
            with downloads.turn(self.repository, source.asset_id):
                if state_of(gate, self.who, gate.admit_again(admission)) != head.state:
                    raise fault(Code.INTERRUPTED, "Its rights changed while it was being written. Export again.")
                stopping.point_of_no_return()
                log_entries.record_export(self.repository, result, self.who.name)
                folders.put_in_place(built, self.folder)
        finally:
            for leftover in list(staging.iterdir()) if staging.is_dir() else ():
                durable.remove(leftover)
        warnings = first_of(chain(result.warnings, builder.warnings, source.reader.warnings))
        return evolve(result, sha256=digest, warnings=warnings)

    def _warnings(self, holding: Holding) -> Iterator[Problem]:
        source = holding.source
        yield from sources.viruses(self.repository, source)
        if earlier := sum(one.is_a_version for one in source.reader.history.commits) - 1:
            message = f"The package has the files of the latest version, and not of {count(earlier, 'earlier one')}."
            yield Problem(Code.EARLIER_REVISION, "", f"{message} `gumleaf retrieve --type retrieveall` gives all.")
        room = names.MAX_PATH_BYTES - len(f"{eark.DATA}/content/")
        for file in (file for file in holding.content() if len(os.fsencode(file.raw_path)) > room):
            message = "In the package, this path is too long for gumleaf to take in. Move the file, and export again."
            yield Problem(Code.NAME_TOO_LONG, file.path, message)

    def _waiting(self, gate: Gate | None, asset_id: str, error: GumleafError) -> ExportResult | None:
        """If cold files are in the way, it asks for all that the package needs, so that it waits only once."""
        if not (gate and recalling.named_in(self.repository, error.problems)):
            return None
        try:
            met = [*error.problems, *_cold_tars(gate.source)]
            recalling.ask(self.repository, asset_id, recalling.named_in(self.repository, met), self.job_id)
        except GumleafError as refusal:
            return failure(self.repository, asset_id, classify(refusal))
        waits = Problem(Code.RECALL_ASKED, "", recalling.WAITS)
        return ExportResult(
            external_id=gate.source.external_id,
            asset_id=asset_id,
            outcome="waiting",
            job_id=self.job_id,
            warnings=[waits],
        )


def _as_it_lies(package: Path, wanted: Head) -> ExportOutcome | None:
    """None unless an earlier run has left just this package. One of the same job is not read again."""
    if not package.is_dir():
        return None
    if (found := eark.head_of(package)) == wanted:
        return "exported"
    if found and found.place > wanted.place:  # As after an older backup was restored.
        message = "This package is of a later revision than the archive has, so it is not replaced. Move it out."
        raise fault(Code.COPY_CONFLICT, message, package.name)
    is_whole = folders.is_whole(package)
    return "unchanged" if is_whole and found and found.state == wanted.state else None


def _cold_tars(source: Source) -> Iterator[Problem]:
    reader, commit = source.reader, source.commit
    if reader.history.is_edited(commit):
        try:
            needed = {*reader.tars(commit).values(), *reader.tars(reader.history.last_sip_before(commit)).values()}
        except SystemFault as error:  # Its file list is cold too.
            yield from error.problems
        else:
            yield from recalling.in_the_way_of(reader, needed)
