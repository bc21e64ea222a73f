"""BagIt bags. `bagit` reads `bagit.txt`. The manifests, which it would hold in memory, are streamed here."""

import codecs
import logging
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

import bagit

from gumleaf.base import digests
from gumleaf.base.problems import Code, ContentError, Problem, rejection
from gumleaf.base.spill import DiskDict, batched
from gumleaf.metadata import writing
from gumleaf.metadata.marks import PACKING_FIELDS
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.writing import Section
from gumleaf.model import names
from gumleaf.model.claims import Claim, Findings
from gumleaf.model.symlinks import Links
from gumleaf.sip import verify
from gumleaf.sip.files import Files, FileSet, PackageFile, Tree
from gumleaf.sip.kinds import carrying, renamed_mets, tag_files, text_files
from gumleaf.sip.kinds.package import Reading, top_files
from gumleaf.sip.verify import Match, Verification

logging.getLogger("bagit").setLevel(logging.CRITICAL)  # What it would log becomes a warning in the result.

_STANDARD = ("bagit.txt", "bag-info.txt", "package-info.txt", "fetch.txt")
_ESCAPES = re.compile("%(0A|0D|25)", re.IGNORECASE)


def is_standard_tag_file(path: str) -> bool:
    return path in _STANDARD or bool(names.MANIFEST.fullmatch(path))


def recognise(tree: Tree, work: Path) -> "Bag | None":
    if "bagit.txt" in tree.files:
        return Bag(tree, work)
    if tree.has_folder("data") and any(digests.algorithm(one[2]) in digests.HASHES for one in _manifests(tree)):
        raise _invalid("bagit.txt", "This is a bag with a manifest and data/, but its bagit.txt is missing")
    return None


def _manifests(tree: Tree) -> list[re.Match[str]]:
    return [match for path in top_files(tree) if (match := names.MANIFEST.fullmatch(path))]


class _TagFiles(bagit.Bag):  # type: ignore[misc]
    def _load_manifests(self) -> None:
        pass


def _require_inside(path: str) -> None:
    if names.escapes(path):
        raise rejection(Code.UNSAFE_PATH, "A manifest points outside the bag. Make the bag again.", path)


class Bag:
    kind = "bag"
    content_prefix = "data/"
    where_the_id_goes = "Put it in External-Identifier of bag-info.txt"

    def __init__(self, tree: Tree, work: Path) -> None:
        self.tree, self._linked_sizes = tree, DiskDict[int]()
        self._folder = Path(tempfile.mkdtemp(dir=work))
        for name in _STANDARD:
            if name != "fetch.txt" and (file := tree.files.get(name)) and file.size > tag_files.MAX_FIELDS_BYTES:
                message = f"This may have {tag_files.MAX_FIELDS_BYTES >> 20} MiB. Put such data in a file of its own."
                raise rejection(Code.METS_TOO_LARGE, message, name)
        if declaration := tree.files.get("bagit.txt"):
            os.symlink(declaration.on_its_own(), self._folder / "bagit.txt")
        try:
            self._bag = _TagFiles(str(self._folder))
            "".encode(self._bag.encoding)  # Python also has codecs that are not for text, such as base64.
        except (bagit.BagError, UnicodeError, LookupError, TypeError, AttributeError) as error:
            cause = str(error).replace(f"{self._folder}/", "").replace(f"{self._folder}: ", "")
            raise _invalid("", f"The bag's tag files cannot be read: {cause}") from None
        info = tree.files.get(self._bag.tag_file_name)
        self._fields = tag_files.fields(self._bag.tag_file_name, info, self._bag.encoding) if info else []

    def own_id(self) -> str | None:
        return (
            self._field("external-identifier")
            or (self._payload_mets and self._payload_mets.summary.own_id)
            or self._field("ocrd-identifier")
        )

    def _field(self, label: str) -> str | None:
        return next((value for name, value in self._fields if name.lower() == label and value), None)

    def read(self, verification: Verification) -> Reading:
        findings, payload = verification.findings, self.tree.below("data")
        findings.problems.extend(self._faults_of_the_declaration())
        readable = []
        for manifest in _manifests(self.tree):
            if manifest[2] in digests.HASHES:
                readable.append(manifest)
            else:
                message = f"gumleaf cannot compute {manifest[2]}, so this was not verified."
                findings.warnings.append(Problem(Code.CHECKSUM_UNVERIFIED, manifest[0], message))
        algorithms = {manifest[2] for manifest in readable if not manifest[1]}
        if not algorithms:
            cause = "The bag has no payload manifest with an algorithm that gumleaf can compute"
            findings.problems.extend(_invalid("", cause).problems)
        if len(algorithms - {"sha256"}) > 1:  # Each file is then read once for all of them, not once a manifest.
            for batch in batched(payload.files.pairs(), 1000):
                payload.files.add_digests((file, algorithms) for _, file in batch)
        absent = _Absent(self._fetch_list(), verification)
        listed = {manifest[0]: self._verify(manifest, verification, absent) for manifest in readable}
        content = payload.files.without_litter()
        unlisted = (f"data/{path}" for path in content.paths_not_in(verification.listed))
        findings.problems.extend(verify.unlisted(unlisted, "The manifest"))
        if self._is_strict and len(algorithms) > 1:
            for name in sorted(f"manifest-{algorithm}.txt" for algorithm in algorithms):
                lacking = (p for p in content.paths_not_in(listed[name]) if content[p].number in verification.listed)
                findings.problems.extend(verify.unlisted((f"data/{path}" for path in lacking), name))
        if not findings.problems:
            findings.problems.extend(self._wrong_oxum(content, payload.files))
        for path, file in self._other_tag_files():
            findings.warnings.extend(text_files.unreadable(path, file, self._bag.encoding))
        has_own_mets = self._payload_mets is not None
        return Reading(payload, self._sections, None, is_standard_tag_file, has_own_mets, self._bag.encoding)

    def _verify(self, manifest: re.Match[str], verification: Verification, absent: "_Absent") -> FileSet:
        """Returns the files that this manifest lists."""
        listed = FileSet(self.tree.files)

        def matches() -> Iterator[Match]:
            for path, digest in self._lines(manifest[0], verification.findings):
                claim = Claim(self._spellings(path), manifest[0], None, ((manifest[2], digest),))
                if match := verification.locate(claim, names.as_a_manifest_can_hold):
                    listed.add(match.file)
                    yield match
                elif file := self._behind_link(claim):
                    yield Match(claim, path, file)
                else:
                    absent.note(claim)

        verification.verify(matches())
        return listed

    def _behind_link(self, claim: Claim) -> PackageFile | None:
        """Tools that make bags follow a link, and list it with the checksum of the file that it leads to."""
        payload = self.tree.below("data")
        for path in (path.removeprefix("data/") for path in claim.spellings if path.startswith("data/")):
            end = self._links.end_of(link) if (link := payload.special_file(path)) and link.role == "link" else None
            if end and (found := payload.files.find(names.readable(end))):
                self._linked_sizes[path] = found[1].size
                return found[1]
        return None

    @cached_property
    def _links(self) -> Links:
        return Links(self.tree.below("data").special_files())

    def _lines(self, name: str, findings: Findings) -> Iterator[tuple[str, str]]:
        """Each path that a manifest lists, once, with its digest."""
        seen: DiskDict[tuple[str, str]] = DiskDict()
        oddities: dict[str, None] = {}
        for _, line in tag_files.lines(name, self.tree.files[name], self._bag.encoding):
            fields = line.strip().split(None, 1)
            if len(fields) != 2 or fields[0].startswith("#"):
                continue
            digest, written = fields
            if written.startswith(("*", "./")):
                oddities["Paths start with * or ./, which BagIt does not provide for."] = None
            path = os.path.normpath(written.lstrip("*")).replace("%0D", "\r").replace("%0A", "\n")
            _require_inside(path)
            if not seen.add(names.nfc(path), (path, digest)):
                oddities["A file is listed more than once."] = None
                first_path, first_digest = seen[names.nfc(path)]
                if first_path == path and (self._is_strict or first_digest != digest):
                    values = "the same value" if first_digest == digest else "conflicting values"
                    raise _invalid(name, f"This lists {path} multiple times with {values}")
                if first_path == path:
                    continue
            yield path, digest[:200]
        findings.warnings.extend(Problem(Code.BAG_IRREGULAR, name, message) for message in oddities)

    @property
    def _is_strict(self) -> bool:
        return bool(self._bag.version_info >= (1,))

    @cached_property
    def _payload_mets(self) -> Mets | None:
        for path in filter(names.is_mets, top_files(self.tree.below("data"))):
            with suppress(ContentError):  # Then it is payload like any other.
                return Mets(self.tree.files[f"data/{path}"].on_its_own(), f"data/{path}").checked()
        return renamed_mets.find(self.tree.files, "data/")

    def _spellings(self, path: str) -> tuple[str, ...]:
        if "%" not in path and "\\" not in path:
            return (path,)
        decoded = _ESCAPES.sub(lambda match: unquote(match[0]), path)
        forms = (decoded, path) if self._is_strict else (path, decoded)
        return tuple(dict.fromkeys((*forms, path.replace("\\", "/"))))

    def _fetch_list(self) -> DiskDict[None]:
        remote: DiskDict[None] = DiskDict()
        if file := self.tree.files.get("fetch.txt"):
            for number, line in tag_files.lines("fetch.txt", file, self._bag.encoding):
                if len(fields := line.strip().split(None, 2)) != 3:
                    raise _invalid("fetch.txt", f"Line {number} of fetch.txt needs a URL, a length and a path")
                _require_inside(fields[2])
                remote[names.tidy(fields[2])] = None
        return remote

    def _other_tag_files(self) -> Iterator[tuple[str, PackageFile]]:
        outside = self.tree.files.without_litter().pairs_outside(self.tree.files.below("data"))
        return ((path, file) for path, file in outside if not is_standard_tag_file(path))

    def _faults_of_the_declaration(self) -> Iterator[Problem]:
        declaration = (self._folder / "bagit.txt").read_bytes()
        if declaration.startswith(codecs.BOM_UTF8):
            yield from _invalid("bagit.txt", "bagit.txt must not start with a byte-order mark").problems
        if self._is_strict and re.search(rb"^[\w-]+[ \t]+:", declaration, re.MULTILINE):
            yield from _invalid("bagit.txt", "BagIt 1.0 allows no white space before the colon").problems

    def _wrong_oxum(self, content: Files, with_litter: Files) -> Iterator[Problem]:
        linked, links = sum(size for _, size in self._linked_sizes.pairs()), len(self._linked_sizes)
        right = [f"{files.total_size() + linked}.{len(files) + links}" for files in (content, with_litter)]
        for name, value in self._fields:
            if name.lower() == "payload-oxum" and value not in right:
                yield from _invalid(
                    self._bag.tag_file_name, f"Payload-Oxum is {value}, but the payload is {right[0]}"
                ).problems

    def _sections(self) -> Iterator[Section]:
        if self._payload_mets:
            yield from carrying.sections_of_mets(self._payload_mets, self.tree.files, top="data/")
        if supplied := sorted(field for field in self._fields if field[0].lower() not in PACKING_FIELDS):
            yield writing.fields_section("bag-info.txt", supplied)
        for path, file in self._other_tag_files():
            yield from carrying.sections_of_file(path, file, self._bag.encoding)
        if packing := [field for field in self._fields if field[0].lower() in PACKING_FIELDS]:
            yield writing.fields_section("bag-info.txt", packing, is_ours=True)


class _Absent:
    """Reports each listed file that is not there once, however many manifests list it."""

    def __init__(self, remote: Mapping[str, None], verification: Verification) -> None:
        self._remote, self._verification = remote, verification
        self._reported: DiskDict[None] = DiskDict()

    def note(self, claim: Claim) -> None:
        path = claim.spellings[0]
        if self._reported.add(path, None):
            message = "The bag is incomplete: this file is only in fetch.txt, and nothing is downloaded. Include it."
            is_remote = path in self._remote
            self._verification.findings.problems.append(
                Problem(Code.FILE_REMOTE, path, message) if is_remote else self._verification.missing(claim)
            )


def _invalid(path: str, cause: str) -> ContentError:
    return rejection(Code.BAG_INVALID, f"{cause}. Make the bag again.", path)
