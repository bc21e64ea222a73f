"""The E-ARK package of an export. It becomes the asset that it was made from, without the wrapping."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from attrs import evolve

from gumleaf.base.problems import Code, ContentError, Problem, rejection
from gumleaf.base.spill import DiskDict
from gumleaf.base.streams import Cursor
from gumleaf.containers.member import UNLIMITED
from gumleaf.metadata import curation_xml, eark, schemas, sealed_history
from gumleaf.metadata.document import Document
from gumleaf.metadata.eark import Head
from gumleaf.metadata.mets import Mets
from gumleaf.model import ids, names
from gumleaf.model.curation import Curation
from gumleaf.model.exports import MANIFEST, Entry, Rights
from gumleaf.sip import extract, special_files
from gumleaf.sip.files import PackageFile, Tree
from gumleaf.sip.kinds.native import CONTENT, Native
from gumleaf.sip.kinds.package import Reading, root_mets
from gumleaf.sip.verify import Verification

_AGAIN = "Copy the package again, or export it anew."
_MAX_LINE = 1 << 16
_REPEATING = (
    *(eark.METS, eark.REPRESENTATION_METS, eark.OBJECTS, eark.DUBLIN_CORE, eark.OTHER_FIELDS, eark.RIGHTS),
    *(eark.OWN_CURATION, eark.INHERITED_CURATION, eark.ENTRIES, eark.README, eark.SCHEMA),
    f"{eark.DATA}/{special_files.LIST}",
)
"""What they say is stored in other forms. As files, they would keep names and values that a deletion is to erase."""


def recognise(tree: Tree, _work: Path) -> "Exported | None":
    """What is left of one must not pass for a plain folder, or for another's package, and so lose its rights."""
    if MANIFEST in tree.files:
        message = "This is a whole export, and not one package. Take it in as a delivery. `gumleaf batch` does that."
        raise rejection(Code.REQUEST_INVALID, message, MANIFEST)
    if "bagit.txt" in tree.files and _holds_one(tree.below("data")):
        message = "This is an export in a bag, and would be stored without its rights. Send what lies in data/ instead."
        raise rejection(Code.REQUEST_INVALID, message, "data")
    file = tree.files.get(eark.METS)
    if file and (head := eark.head_in(b"".join(Cursor(file.chunks()).take(min(file.size, eark.HEAD_BYTES))))):
        return Exported(tree, head)
    if tree.files.has_any_below(f"{eark.OURS}/") or tree.files.has_any_below(f"{eark.REPRESENTATION}/"):
        name = root_mets(tree)
        if not name or Mets(tree.files[name].on_its_own(), name).summary.is_written_by_gumleaf:
            raise rejection(Code.FILE_MISSING, f"This is only a part of an exported package. {_AGAIN}", eark.METS)
    return None


def _holds_one(payload: Tree) -> bool:
    tops = [payload, *(payload.below(name) for name in [payload.wrapper()] if name)]
    return any(MANIFEST in top.files or eark.OWN_CURATION in top.files for top in tops)


class Exported:
    kind = "native"
    content_prefix = f"{eark.DATA}/{CONTENT}"
    where_the_id_goes = "Export it anew"

    def __init__(self, tree: Tree, head: Head) -> None:
        self.tree, self._head = tree, head

    def own_id(self) -> str | None:
        return self._head.external_id

    def read(self, verification: Verification) -> Reading:
        """Checksum lists among its files were judged when they were first stored, and edits may have outdated them."""
        self._verify(verification)
        data = self.tree.below(eark.DATA)
        original_paths = self._restore_entries(data.below(CONTENT.rstrip("/")))
        document = Mets(self._file(f"{eark.DATA}/mets.xml").on_its_own(), "mets.xml").checked()
        reading = Native(data, document).read(inner := Verification(data.files))
        verification.findings.problems.extend(inner.findings.problems)
        rights = Rights(self._curation(eark.OWN_CURATION), self._curation(eark.INHERITED_CURATION))
        return evolve(
            reading, rights=rights, original_paths=original_paths, is_verified_document=lambda _: True, kept_as=_kept_as
        )

    def _verify(self, verification: Verification) -> None:
        """Raises unless it is just as it was written, since nothing of it can be trusted before that."""
        findings, top = verification.findings, self._file(eark.METS)
        if not sealed_history.is_intact(top.chunks(), top.size):
            message = f"This was damaged or changed after it was exported. {_AGAIN}"
            raise rejection(Code.CHECKSUM_MISMATCH, message, eark.METS)
        verification.listed.add(top)
        for name in (eark.METS, eark.REPRESENTATION_METS):
            claims = Mets(self._file(name).on_its_own(), name).checked().claims(findings)
            verification.verify(verification.located(one._replace(format="", is_generated=False) for one in claims))
            if findings.problems or findings.damage:
                raise ContentError(chain(findings.problems, findings.damage))
        others = self.tree.files.without_litter().paths_not_in(verification.listed)
        unlisted = chain(others, (file.path for file in self.tree.special_files()))
        message = "This was added after the package was exported. Move it out."
        findings.problems.extend(Problem(Code.FILE_UNLISTED, path, message) for path in unlisted)
        if findings.problems:
            raise ContentError(findings.problems)

    def _file(self, path: str) -> PackageFile:
        if (file := self.tree.files.get(path)) is None:
            raise rejection(
                Code.FILE_MISSING, f"An exported package has this file, but it is not there. {_AGAIN}", path
            )
        return file

    def _curation(self, path: str) -> Curation:
        document = Document(self._file(path).on_its_own(), path)
        try:
            if violation := next(schemas.violations(document, [eark.CURATION_SCHEMA]), None):
                raise ValueError(violation.message.removesuffix(" Correct the METS."))
            found = curation_xml.load(document)
            if any(not one.key or not re.fullmatch("([0-9a-f]{64})?", one.sha256) for one in found.restrictions):
                raise ValueError("A restriction lacks its identifier, or has a digest that is none.")
        except ValueError as error:
            raise rejection(Code.SCHEMA_INVALID, f"Its rights cannot be read: {error} {_AGAIN}", path) from None
        return evolve(found, collection=found.collection and ids.checked(found.collection))

    def _restore_entries(self, content: Tree) -> DiskDict[str]:
        """A copy of the package, as in a bucket, may have lost the dates of its files and its empty folders.

        Returns the original paths of the files that have been moved.
        """
        files, original_paths = content.files, DiskDict[str]()
        for entry in self._entries():
            names.check_spelt(entry.path, UNLIMITED.max_depth)
            path, mtime_ns = names.tidy(entry.path), extract.within_range(entry.mtime_ns)
            if entry.role == "content":
                path = found[0] if (found := files.find(path)) else path
                files.note_date(path, mtime_ns)
                if entry.original_path:
                    names.check_spelt(entry.original_path, UNLIMITED.max_depth)
                    original_paths[path] = entry.original_path
            elif not path or any(files.find(path[: slash.start()]) for slash in re.finditer("/", f"{path}/")):
                raise rejection(Code.REPEATED_NAME, f"This is both a file and a folder. {_AGAIN}", entry.path)
            else:
                files.table.add_folder(files.prefix + path, mtime_ns)
        return original_paths

    def _entries(self) -> Iterator[Entry]:
        with open(self._file(eark.ENTRIES).on_its_own(), "rb") as lines:
            while line := lines.readline(_MAX_LINE):
                try:
                    yield Entry.model_validate_json(line)
                except ValueError:
                    message = f"A line of this list cannot be read. {_AGAIN} If a later gumleaf wrote it, upgrade."
                    raise rejection(Code.SCHEMA_INVALID, message, eark.ENTRIES) from None


def _kept_as(path: str) -> str | None:
    """Its history is kept as that of a DIP is, so a later export of the same is a duplicate."""
    return None if path in _REPEATING else sealed_history.NAME if path == eark.HISTORY else path
