"""The internal SIP. Every kind of package becomes one, so that no later state knows the difference."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain

from attrs import field, frozen

from gumleaf.base.spill import DiskDict, Spool, batched
from gumleaf.base.streams import sha256
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.writing import Section
from gumleaf.model.claims import Claim, Findings
from gumleaf.model.curation import Audience
from gumleaf.model.exports import Rights
from gumleaf.model.fields import Fields
from gumleaf.model.files import FileRecord
from gumleaf.sip.files import Files, PackageFile, Tree


@frozen
class Given:
    """What is said of a package from outside it."""

    id: str | None = None
    proposed_id: str | None = None
    """For a package that names none. It is a guess, such as its name, so it confirms nothing."""
    fields: Fields = field(factory=dict)
    claims: tuple[Claim, ...] = ()
    """From the checksum lists of its delivery. Their paths start at the root of its container."""
    collection: str | None = None
    audience: Audience | None = None


@frozen(repr=False, eq=False)
class Sip:
    kind: str
    content_prefix: str
    """Where the content lay in the package, so that a problem names the path that the depositor knows."""
    external_id: str
    id_is_confirmed: bool
    """False where the id was found in a foreign package, since unrelated packages often share such an id."""
    has_own_mets: bool
    """True for a native SIP, another METS package, and a bag with a METS at the top of its payload."""
    content: Files
    """By path below `content/`."""
    files: int
    bytes: int
    empty_folders: Spool[tuple[str, int]]
    """With their dates, in the order of their paths."""
    mets: PackageFile
    """The METS that it is to be stored with."""
    document: Mets
    """That METS, for reading."""
    submitted: Mets
    """The METS that it came with or was given, before anything was taken over from its asset."""
    sections: Callable[[], Iterable[Section]]
    """The descriptive metadata from which gumleaf wrote the METS, if it did."""
    findings: Findings
    """The verdict of the package's own rules, reported by ValidateMetadata."""
    attachments: DiskDict[PackageFile]
    """All else that came with the submission: tag files and system litter."""
    rights: Rights | None = None
    """Those that it had in the archive that exported it."""

    def has_path(self, path: str) -> bool:
        """Whether it is that of a file or a folder of the content."""
        return path in self.content or Tree(self.content).has_folder(path)

    def special_files(self) -> Iterator[FileRecord]:
        """Its links, and what could not be stored, in the order of their paths."""
        return Tree(self.content).special_files()

    def xml_file(self, file: FileRecord) -> Mets | None:
        """None for a file that an edit keeps and does not bring. That was read when it came."""
        brought = self.content.get(file.path)
        return Mets(brought.on_its_own(), file.path) if brought and brought.place else None

    @cached_property
    def content_fingerprint(self) -> str:
        files = ((path, file.sha256) for path, file in self.content.pairs())
        return content_fingerprint(files, (path for path, _ in self.empty_folders), self.special_files())


def content_fingerprint(
    files: Iterable[tuple[str, str]], folders: Iterable[str], specials: Iterable[FileRecord] = ()
) -> str:
    """The same for the same paths and bytes, however they were packed and dated.

    It is the SHA-256 of the JSON `[[[path, sha256], ...], [empty folder, ...]]`. Special files, if there are any, are
    a third list of `[path, kind, target]`.
    """
    others = Spool((one.path, one.special.kind, one.special.target) for one in specials if one.special)
    third = chain([", "], _as_json(others)) if others else ()
    return sha256(piece.encode() for piece in chain(["["], _as_json(files), [", "], _as_json(folders), third, ["]"]))


def _as_json(items: Iterable[object]) -> Iterator[str]:
    yield "["
    for number, batch in enumerate(batched(items, 1000)):
        yield (", " if number else "") + json.dumps(batch)[1:-1]
    yield "]"
