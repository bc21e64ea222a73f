"""Builds one package. Every stored byte is verified as it is read, and the METS is written last."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from attrs import frozen

from gumleaf.access import dip_mets, history, unpacking
from gumleaf.access import source as sources
from gumleaf.access.exports import csip
from gumleaf.access.exports import rights as stating
from gumleaf.access.exports.csip import Part
from gumleaf.access.gate import Admission
from gumleaf.access.source import Source
from gumleaf.aip import ranged, salvage
from gumleaf.aip.relinking import relinked
from gumleaf.aip.rewriting import PREMIS
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Damage, Problem
from gumleaf.base.space import require_space
from gumleaf.base.spill import Spool
from gumleaf.base.streams import coalesced, read_file, sha256, tap, write_afresh, write_file
from gumleaf.metadata import curation_xml, eark, sealed_history
from gumleaf.metadata.description import the_whole
from gumleaf.metadata.eark import Head
from gumleaf.metadata.marks import FIELDS
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.premis import premis
from gumleaf.metadata.xml import DC, escape
from gumleaf.model import names
from gumleaf.model.exports import Entry, Rights
from gumleaf.model.fields import DUBLIN_CORE
from gumleaf.model.files import FileRecord
from gumleaf.preservation import archivematica
from gumleaf.repository import Repository
from gumleaf.sip import special_files

_XML, _TEXT, _BYTES = "application/xml", "text/plain", "application/octet-stream"
_OAI_DC = "http://www.openarchives.org/OAI/2.0/oai_dc/"
_CONTENT = f"{eark.DATA}/content"


@frozen(repr=False)
class Holding:
    """The files of a version, and those that came with the SIP that it began as."""

    source: Source
    listing: Spool[FileRecord]
    provenance: Spool[FileRecord]

    @classmethod
    def of(cls, source: Source) -> "Holding":
        """A list that is salvaged from the tar will not do, since it lacks what ties copies to their originals."""
        reader, commit = source.reader, source.commit
        reader.require_links(commit)
        listing, sip = reader.files(commit), reader.history.last_sip_before(commit)
        of_the_sip = listing if sip.version == commit.version else reader.listed(sip)
        provenance = (file for file in of_the_sip if file.role == "provenance" and file.stored_as != PREMIS)
        return cls(source, listing, Spool(provenance))

    def content(self) -> Iterator[FileRecord]:
        return (file for file in self.listing if file.role == "content")


class Builder:
    def __init__(self, repository: Repository, holding: Holding, folder: Path) -> None:
        self._repository, self._holding, self._source, self._folder = repository, holding, holding.source, folder
        self._parts: dict[str, Part] = {}
        self.warnings: list[Problem] = []

    def build(self, head: Head, rights: Rights) -> str:
        """Returns the digest of its METS. Raises Damage rather than leave out a file."""
        source, holding = self._source, self._holding
        # These come first. By them the loader knows a package that is not whole, and takes it for no plain folder.
        self._write(eark.OWN_CURATION, curation_xml.dump(rights.own))
        self._write(eark.INHERITED_CURATION, curation_xml.dump(rights.inherited))
        self._write(eark.RIGHTS, stating.as_premis(rights))
        self._write(eark.SCHEMA, read_file(eark.CURATION_SCHEMA))
        self._write(eark.README, read_file(Path(__file__).with_name("README.txt")), _TEXT)
        self._write(eark.ENTRIES, coalesced(_entries(holding.listing)), _TEXT)
        own_mets, title = self._describe()
        self._copy_content()
        self._copy_provenance()
        events = history.events_of(self._repository, source, self.warnings)
        self._write(eark.HISTORY, sealed_history.sealed(premis(source.asset_id, source.external_id, (), events)))
        placed = (file._replace(stored_as=f"data/content/{file.path}") for file in holding.content())
        objects = self._write(eark.OBJECTS, premis(source.asset_id, source.external_id, placed, ()))
        data = chain([own_mets], self._special_files(), (_part(_CONTENT, file) for file in holding.content()))
        documentation = (_part(eark.PROVENANCE, file) for file in holding.provenance) if holding.provenance else None
        self._write(eark.REPRESENTATION_METS, csip.of_the_representation(head, title, objects, data, documentation))
        document = csip.of_the_package(self._folder.name, head, title, self._parts)
        return self._write(eark.METS, sealed_history.sealed(document)).sha256

    def _describe(self) -> tuple[Part, str]:
        """The asset's own METS, and its title. Restrictions stay out of that METS, where readers could find them."""
        source, reader = self._source, self._source.reader
        (folder := self._folder / eark.DATA).mkdir(parents=True)
        sources.copy_mets(source, folder)
        stored = Mets(target := folder / "mets.xml", "mets.xml", is_stored=True)
        document = relinked(stored, reader, source.commit)
        record = salvage.record_of_version(reader)
        _, document = archivematica.completed(reader, source.commit, record, document, must_read=True)
        whole = the_whole(document)
        if document is not stored:
            write_afresh(target, document.chunks())
        dip_mets.rewrite(source, Admission(), self._holding.listing, folder)
        pairs = [(name, escape(value)) for name in {"title": []} | whole.fields for value in whole.shown(name)]
        core = (f"<dc:{name}>{value}</dc:{name}>" for name, value in pairs if name in DUBLIN_CORE)
        self._write(eark.DUBLIN_CORE, _xml("oai_dc:dc", f'xmlns:oai_dc="{_OAI_DC}" xmlns:dc="{DC}"', core))
        if others := [f'<field name="{escape(name)}">{one}</field>' for name, one in pairs if name not in DUBLIN_CORE]:
            self._write(eark.OTHER_FIELDS, _xml("fields", f'xmlns="{FIELDS}"', others))
        part = Part(f"{eark.DATA}/mets.xml", target.stat().st_size, sha256(read_file(target)), _XML, now())
        return part, whole.title

    def _copy_content(self) -> None:
        holding = self._holding
        require_space(self._folder, total := sum(file.size for file in holding.content()))
        contents = unpacking.Contents(self._folder / eark.DATA, holding.listing, may_have_links=False)
        if lacking := unpacking.unpack(self._source, contents, total, as_files=True).lacking:
            raise Damage(lacking)

    def _special_files(self) -> Iterator[Part]:
        if (path := self._folder / eark.DATA / special_files.LIST).exists():
            yield Part(f"{eark.DATA}/{path.name}", path.stat().st_size, sha256(read_file(path)), _TEXT, now())

    def _copy_provenance(self) -> None:
        reader = self._source.reader
        sip = reader.history.last_sip_before(self._source.commit)
        for file, fetch in ranged.fetches(reader, sip, self._holding.provenance):
            if names.escapes(file.path):
                raise Damage([Problem(Code.UNSAFE_PATH, file.path, "files.jsonl names a path outside the package.")])
            (target := self._folder / eark.PROVENANCE / file.raw_path).parent.mkdir(parents=True, exist_ok=True)
            if target.exists():  # On a disk that does not tell letter cases apart, it would replace its twin.
                raise FileExistsError(file.path)
            fetch(partial(write_afresh, target, mtime_ns=file.mtime_ns))

    def _write(self, path: str, chunks: Iterable[bytes], mime: str = _XML) -> Part:
        (target := self._folder / path).parent.mkdir(parents=True, exist_ok=True)
        digest = hashlib.sha256()
        size = write_file(target, tap(chunks, digest.update))
        self._parts[path] = part = Part(path, size, digest.hexdigest(), mime, now())
        return part


def _part(folder: str, file: FileRecord) -> Part:
    mime = (file.format and file.format.mime) or _BYTES
    return Part(f"{folder}/{file.raw_path}", file.size, file.sha256, mime, file.modified)


def _entries(listing: Iterable[FileRecord]) -> Iterator[bytes]:
    for file in listing:
        if file.role in ("content", "folder"):
            yield f"{Entry(role=file.role, path=file.path, mtime_ns=file.mtime_ns).model_dump_json()}\n".encode()


def _xml(root: str, declarations: str, children: Iterable[str]) -> Iterator[bytes]:
    start = '<?xml version="1.0" encoding="UTF-8"?>', f"<{root} {declarations}>"
    return (f"{line}\n".encode() for line in chain(start, (f"  {child}" for child in children), [f"</{root}>"]))
