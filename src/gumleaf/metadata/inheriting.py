"""Carries an asset's description, rights and provenance on into a METS that gumleaf writes for its next version."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain

from gumleaf.base.spill import DiskDict, Spool
from gumleaf.metadata import hrefs, marks, mets, rights
from gumleaf.metadata.file_descriptions import Subjects, first_spelling
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.scopes import Scopes
from gumleaf.metadata.serialising import serialised
from gumleaf.metadata.writing import NAMESPACES, Additions, Links
from gumleaf.metadata.xml import HREF, LINKS, Element, M, escape
from gumleaf.model.names import with_folders


class Inheritance(Additions):
    """A section stays linked to what it was about: the whole, or the same path. No link is made up."""

    def __init__(self, stored: Mets, paths: Mapping[str, object], *, comes_first: bool = False) -> None:
        self._stored, self._paths, self.comes_first = stored, paths, comes_first
        self._new_ids: DiskDict[range] = DiskDict()
        self._of_files: DiskDict[Links] = DiskDict()
        self._of_whole: Links = {}
        self._of_folders: Spool[tuple[str, str]] = Spool()
        self._kept = 0

    def root_attributes(self) -> str:
        root = next(self._stored.parts()).root
        return "".join(f' {name}="{escape(value)}"' for name in ("OBJID", "LABEL", "TYPE") if (value := root.get(name)))

    def header(self) -> Iterator[str]:
        for entry, tokens in self._stored.subtrees(lambda part: mets.own(part, "agent", "altRecordID")):
            if not (marks.is_our_agent(entry) or marks.is_origin(entry)):
                entry.attrib.pop("ID", "")
                yield from serialised(tokens, NAMESPACES)

    def sections(self, replaced: Mapping[str, None]) -> Iterator[str]:
        scopes = Scopes(self._stored.parts())
        subjects = Subjects(self._stored, self._meant_by, scopes).by_section() if scopes.links_to_a_part else DiskDict()
        for section, tokens in self._stored.subtrees(lambda part: mets.own(part, "dmdSec")):
            if scopes.of(section.get("ID", "")) == "part":  # Without its division, it would pass for the whole's.
                section.set(marks.ABOUT, "part")
            paths = subjects.get(section.get("ID", ""), ())
            if paths and not any(map(self._has, paths)):
                continue  # It stays with its file, in the earlier versions.
            source = marks.source_of(section) or _label_of(section)
            if not (source and source in replaced) and not marks.is_packing_section(section) and self._keep(section):
                folders = (path[:-1] for path in paths if path.endswith("/") and self._has(path))
                self._of_folders.extend((path, section.get("ID", "")) for path in folders)
                yield from serialised(tokens, NAMESPACES)
        administrative = ("rightsMD", "sourceMD", "digiprovMD")
        for section, tokens in self._stored.subtrees(lambda part: mets.own(part, *administrative)):
            # A rights statement is replaced only by its like, so no new package can end a restriction.
            source = rights.identifier_in(section) or marks.source_of(section)
            is_from_a_dip = section.get("ID", "").startswith(marks.RESTRICTIONS)
            if not (source and source in replaced) and not is_from_a_dip and self._keep(section):
                yield from chain(["<amdSec>"], serialised(tokens, NAMESPACES), ["</amdSec>\n"])
        if self._kept:
            self._read_links()
        for old, paths in subjects.pairs():  # A division that has linked a section to its one file is not kept.
            for path in (path for path in paths if path in self._paths):
                links = self._of_files.get(path, {})
                keys = dict.fromkeys([*links.get("DMDID", ()), *self._kept_as([old])])
                self._of_files[path] = links | {"DMDID": list(keys)}

    def links(self, path: str | None) -> Links:
        return dict(self._of_whole) if path is None else self._of_files.get(path, {})

    def links_of_folders(self) -> Spool[tuple[str, str]]:
        return self._of_folders

    def _has(self, path: str) -> bool:
        return path[:-1] in self._folders if path.endswith("/") else path in self._paths

    @cached_property
    def _folders(self) -> DiskDict[None]:
        return DiskDict((one, None) for path in self._paths for one in with_folders(path.rpartition("/")[0]))

    def _keep(self, section: Element) -> bool:
        """False for a section that points at a file which the new version lacks. Any other gets its new ID."""
        references = list(section.iterchildren(f"{M}mdRef"))
        if not all(self._path_of(one) for one in references if one.get(HREF) and not hrefs.is_remote(one)):
            return False
        for reference in references:  # The file may have changed. The new file list vouches for it.
            for name in ("SIZE", "CHECKSUM", "CHECKSUMTYPE"):
                reference.attrib.pop(name, "")
        self._kept += 1
        for holder in (section, *section.iterancestors(f"{M}amdSec")):
            if key := holder.get("ID"):
                first = self._new_ids[key].start if holder is not section and key in self._new_ids else self._kept
                self._new_ids[key] = range(first, self._kept + 1)  # The sections of an amdSec are kept in a row.
        section.attrib.pop("ADMID", "")
        section.set("ID", f"KEPT-{self._kept}")
        return True

    def _read_links(self) -> None:
        for element in self._stored.elements("file", "div"):
            links = {name: keys for name in LINKS if (keys := self._kept_as(element.get(name, "").split()))}
            if not links:
                continue
            if element.tag == f"{M}file":
                for path in filter(None, map(self._path_of, element.iterchildren(f"{M}FLocat"))):
                    self._of_files[path] = links
            elif not self._of_whole and next(element.iterancestors(f"{M}div"), None) is None:
                self._of_whole = links

    def _kept_as(self, keys: Iterable[str]) -> list[str]:
        return [f"KEPT-{number}" for old in keys for number in self._new_ids.get(old, ())]

    def _meant_by(self, locator: Element) -> str | None:
        return self._path_of(locator) or first_spelling(locator)

    def _path_of(self, locator: Element) -> str | None:
        return next((path for path in hrefs.content_paths(locator) if path in self._paths), None)


def _label_of(section: Element) -> str | None:
    """Dublin Core that gumleaf has read from a file is labelled with that file."""
    return next((wrap.get("LABEL") for wrap in section.iterchildren(f"{M}mdWrap")), None)
