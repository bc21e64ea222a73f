"""The METS of a DIP. The stored one is never changed."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from attrs import evolve

from gumleaf.access.gate import Admission
from gumleaf.access.source import Source
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.base.streams import write_file
from gumleaf.catalogue.descriptions import Described, without_names
from gumleaf.metadata import marks, writing
from gumleaf.metadata.content import mentions
from gumleaf.metadata.description import of_files, the_whole
from gumleaf.metadata.dip_sections import with_sections
from gumleaf.metadata.editing import for_dip
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.writing import Section
from gumleaf.model import names
from gumleaf.model.files import FileRecord
from gumleaf.model.names import with_folders


def rewrite(source: Source, admission: Admission, files: Iterable[FileRecord], folder: Path) -> None:
    """It takes along what restricts the asset, here or above it, and what its files were made from."""
    target, revision = folder / "mets.xml", source.commit.revision

    def read() -> Mets:
        return Mets(target, "mets.xml", is_stored=True)

    def replace_with(chunks: Iterable[bytes]) -> None:
        write_file(new := folder / "new-mets.xml", chunks)
        new.replace(target)

    if not admission.has_the_stored_mets:
        replace_with(_of_a_part(read(), source.external_id, admission))
        revision = marks.OF_A_PART
    replace_with(for_dip(read(), source.external_id, marks.Origin(source.asset_id, source.commit.version, revision)))
    copies = Spool(file for file in files if file.made_from)
    if admission.restrictions or copies or mentions(read(), *marks.OF_A_DIP):
        replace_with(with_sections(read(), admission.restrictions, copies))


def _of_a_part(stored: Mets, external_id: str, admission: Admission) -> Iterator[bytes]:
    """Written afresh from the fields alone, since any other part of a METS may speak of what is left out."""
    whole = the_whole(stored)
    described = {"title": whole.shown("title")} | whole.fields
    naming = names.naming_any({value for values in described.values() for value in values}, admission.left_out)
    fields = {name: [value for value in values if value not in naming] for name, values in described.items()}
    files = Spool((file.path, file) for file in admission.files or () if file.role == "content")
    sections = chain(writing.description_sections(fields), _of_its_files(stored, files, admission))
    return writing.generate(external_id, files, len(files), sections)


def _of_its_files(stored: Mets, files: Iterable[tuple[str, FileRecord]], admission: Admission) -> Iterator[Section]:
    """The fields of the files that it has, and of the folders that those lie in."""
    if not (said := of_files(stored)):
        return
    places = DiskDict((one if one == path else f"{one}/", None) for path, _ in files for one in with_folders(path))
    for one in without_names((Described(*pair) for pair in said if pair[0] in places), admission.left_out):
        sections = writing.description_sections(one.fields)
        yield from (evolve(section, path=one.path.rstrip("/"), scope="part") for section in sections)
