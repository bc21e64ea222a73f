"""BagIt bags. `bagit` reads the tag files; the payload is verified against the digests that Extract took."""

import codecs
import logging
import os
import re
import tempfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

import bagit

from gumleaf.base import digests
from gumleaf.base.problems import Code, ContentError, Problem, rejection
from gumleaf.metadata import mets, writing
from gumleaf.metadata.xml import Element
from gumleaf.model import names
from gumleaf.model.claims import Claim, Findings
from gumleaf.sip import extract, verify
from gumleaf.sip.extract import Tree
from gumleaf.sip.kinds import foreign
from gumleaf.sip.kinds.package import Reading, without_litter

logging.getLogger("bagit").setLevel(logging.CRITICAL)  # What it would log becomes a warning in the result.

_STANDARD = ("bagit.txt", "bag-info.txt", "package-info.txt", "fetch.txt")
_PACKING_FIELDS = ("bagging-date", "packing-date", "bag-software-agent", "payload-oxum", "bag-size", "package-size")
_ESCAPES = re.compile("%(0A|0D|25)", re.IGNORECASE)


def is_standard_tag_file(path: str) -> bool:
    return path in _STANDARD or bool(names.MANIFEST.fullmatch(path))


def recognise(tree: Tree, work: Path) -> "Bag | None":
    if "bagit.txt" in tree.files:
        return Bag(tree, work)
    has_payload = "data" in tree.folders or any(path.startswith("data/") for path in tree.files)
    manifests = (names.MANIFEST.fullmatch(path) for path in tree.files)
    if has_payload and any(manifest and digests.algorithm(manifest[2]) in digests.HASHES for manifest in manifests):
        raise _invalid("bagit.txt", "This is a bag with a manifest and data/, but its bagit.txt is missing")
    return None


class _TagFiles(bagit.Bag):  # type: ignore[misc]
    def manifest_files(self) -> Iterator[str]:
        yield from super().manifest_files()
        if self.version_info < (0, 97):  # bagit would pass over the tag manifests of old bags.
            yield from self.tagmanifest_files()

    def _path_is_dangerous(self, path: str) -> bool:
        if names.escapes(path):
            raise rejection(Code.UNSAFE_PATH, "A manifest points outside the bag. Make the bag again.", path)
        return False


class Bag:
    kind = "bag"
    content_prefix = "data/"
    where_the_id_goes = "Put it in External-Identifier of bag-info.txt"

    def __init__(self, tree: Tree, work: Path) -> None:
        self.tree = tree
        self._folder = Path(tempfile.mkdtemp(dir=work))
        for path, entry in tree.files.items():
            if is_standard_tag_file(path) and entry.blob:
                os.symlink(entry.blob, self._folder / path)
        try:
            self._bag = _TagFiles(str(self._folder))
        except (bagit.BagError, UnicodeError, LookupError, TypeError, AttributeError) as error:
            cause = str(error).replace(f"{self._folder}/", "").replace(f"{self._folder}: ", "")
            raise _invalid("", f"The bag's tag files cannot be read: {cause}") from None

    def own_id(self) -> str | None:
        given = next((value for name, value in self._fields if name.lower() == "external-identifier" and value), None)
        return given or (mets.own_id(self._payload_mets[1]) if self._payload_mets else None)

    def read(self) -> Reading:
        files, payload = self.tree.files, self.tree.below("data")
        claims = [
            Claim(self._spellings(path), "A manifest", None, tuple(sums.items()))
            for path, sums in self._bag.entries.items()
        ]
        matches = verify.match(claims, files, key=_as_a_manifest_can_hold)
        remote = self._fetch_list()
        absent = [claim for claim in matches.missing if claim.spellings[0] in remote]
        present = verify.Matches(
            matches.found, [claim for claim in matches.missing if claim.spellings[0] not in remote]
        )
        listed = {path.removeprefix("data/") for path in matches.paths if path.startswith("data/")}
        content = without_litter(payload.files, listed)
        message = "The bag is incomplete: this file is only in fetch.txt, and nothing is downloaded. Include it."
        findings = verify.verify_unpacked(present, files) + Findings(
            (
                *(Problem(Code.FILE_REMOTE, claim.spellings[0], message) for claim in absent),
                *verify.unlisted((f"data/{path}" for path in content.keys() - listed), "The manifest"),
                *self._broken_rules(matches),
            ),
            tuple(self._irregularities(matches)),
        )
        if not findings.problems:
            findings += Findings(tuple(self._wrong_oxum(content, payload)))
        return Reading(
            content,
            payload.folders,
            findings,
            list(self._sections()),
            verified_documents=set(filter(is_standard_tag_file, files)),
            has_own_mets=self._payload_mets is not None,
        )

    @cached_property
    def _fields(self) -> list[tuple[str, str]]:
        values = ((name, value if isinstance(value, list) else [value]) for name, value in self._bag.info.items())
        return [(name.lstrip("\ufeff"), " ".join(value.split())) for name, several in values for value in several]

    @cached_property
    def _payload_mets(self) -> tuple[str, Element] | None:
        for path in sorted(
            p for p in self.tree.files if p.startswith("data/") and p.count("/") == 1 and names.is_mets(p)
        ):
            try:
                return path, mets.parse(self.tree.files[path].blob, path)
            except ContentError:
                continue  # Then it is payload like any other.
        return None

    def _spellings(self, path: str) -> tuple[str, ...]:
        decoded = _ESCAPES.sub(lambda match: unquote(match[0]), path)
        forms = (decoded, path) if self._bag.version_info >= (1,) else (path, decoded)
        return tuple(dict.fromkeys((*forms, path.replace("\\", "/"))))

    def _fetch_list(self) -> set[str]:
        try:
            return {names.tidy(path) for path in self._bag.files_to_be_fetched()}
        except (bagit.BagError, ValueError) as error:
            raise _invalid("fetch.txt", f"fetch.txt cannot be read: {error}") from None

    def _manifests(self) -> list[re.Match[str]]:
        return [match for path in self.tree.files if (match := names.MANIFEST.fullmatch(path))]

    def _broken_rules(self, matches: verify.Matches) -> Iterator[Problem]:
        declaration = (self._folder / "bagit.txt").read_bytes()
        strict = self._bag.version_info >= (1,)
        if declaration.startswith(codecs.BOM_UTF8):
            yield from _invalid("bagit.txt", "bagit.txt must not start with a byte-order mark").problems
        if strict and re.search(rb"^[\w-]+[ \t]+:", declaration, re.MULTILINE):
            yield from _invalid("bagit.txt", "BagIt 1.0 allows no white space before the colon").problems
        algorithms = {match[2] for match in self._manifests() if not match[1] and match[2] in self._bag.algorithms}
        if not algorithms:
            yield from _invalid(
                "", "The bag has no payload manifest with an algorithm that gumleaf can compute"
            ).problems
        for path, claim in matches.found if strict else ():
            if path.startswith("data/") and (lacking := algorithms - dict(claim.checksums).keys()):
                yield from verify.unlisted([path], f"manifest-{min(lacking)}.txt")

    def _irregularities(self, matches: verify.Matches) -> Iterator[Problem]:
        for match in self._manifests():
            if match[2] not in self._bag.algorithms:
                yield Problem(
                    Code.CHECKSUM_UNVERIFIED, match[0], f"gumleaf cannot compute {match[2]}, so this was not verified."
                )
                continue
            lines = (self._folder / match[0]).read_text(encoding=self._bag.encoding).splitlines()
            paths = [names.nfc(parts[1]) for line in lines if len(parts := line.split(None, 1)) == 2]
            if any(path.startswith(("*", "./")) for path in paths):
                yield Problem(
                    Code.BAG_IRREGULAR, match[0], "Paths start with * or ./, which BagIt does not provide for."
                )
            if len(set(paths)) < len(paths):
                yield Problem(Code.BAG_IRREGULAR, match[0], "A file is listed more than once.")

    def _wrong_oxum(self, content: dict[str, extract.Entry], payload: Tree) -> Iterator[Problem]:
        right = [f"{sum(entry.size for entry in files.values())}.{len(files)}" for files in (content, payload.files)]
        for name, value in self._fields:
            if name.lower() == "payload-oxum" and value not in right:
                yield from _invalid(
                    self._bag.tag_file_name, f"Payload-Oxum is {value}, but the payload is {right[0]}"
                ).problems

    def _sections(self) -> Iterator[tuple[str, bool]]:
        if self._payload_mets:
            yield from foreign.descriptive_sections(self._payload_mets[1], self._payload_mets[0], self.tree)
        if supplied := sorted(field for field in self._fields if field[0].lower() not in _PACKING_FIELDS):
            yield writing.fields_section("bag-info.txt", supplied)
        for path, entry in sorted(without_litter(self.tree.files).items()):
            if not path.startswith("data/") and not is_standard_tag_file(path):
                yield from foreign.file_section(path, entry)
        if packing := [field for field in self._fields if field[0].lower() in _PACKING_FIELDS]:
            yield writing.fields_section("bag-info.txt", packing, ours=True)


def _as_a_manifest_can_hold(path: str) -> str:
    """`bagit` strips trailing white space, and decodes `%0A` whether or not it stood for a newline."""
    return names.nfc(re.sub("%0[AD]", lambda match: unquote(match[0]), path)).rstrip()


def _invalid(path: str, cause: str) -> ContentError:
    return rejection(Code.BAG_INVALID, f"{cause}. Make the bag again.", path)
