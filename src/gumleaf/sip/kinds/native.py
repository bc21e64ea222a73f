"""The native SIP: `mets.xml` and `content/`."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from gumleaf.base.problems import Code, ContentError, Problem
from gumleaf.base.spill import batched
from gumleaf.metadata import dspace, hrefs, rules, sealed_history
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.xml import HREF
from gumleaf.model import names
from gumleaf.model.claims import Findings
from gumleaf.sip import special_files, verify
from gumleaf.sip.files import Tree
from gumleaf.sip.kinds.package import Reading, root_mets
from gumleaf.sip.verify import Match, Verification

CONTENT = "content/"
_TWIN = (
    "Two names differ only in how their accents are encoded (Unicode form), so a METS cannot tell them apart. "
    "Send the files without it, or make the SIP with `gumleaf pack`."
)


def recognise(tree: Tree, _work: Path) -> "Native | None":
    """A METS that has LMER, or that points only into `content/`."""
    if (name := root_mets(tree) or _retrieved_mets(tree)) is None:
        return None
    document = Mets(tree.files[name].on_its_own(), name)
    if not document.summary.is_mets or document.summary.is_mets_2:
        return None
    if not document.summary.has_lmer and dspace.place_of(document) != dspace.Place():  # It may list no file at all.
        return None
    return Native(tree, document) if document.summary.has_lmer or _keeps_to_content(tree, document) else None


def _retrieved_mets(tree: Tree) -> str | None:
    """A METS from `fullmetadata` that comes alone is an update under any name, and no content."""
    if tree.files.table.size == 1:
        for path, file in tree.files.pairs():
            with suppress(ContentError):
                is_xml = file.hint == "xml" and "/" not in path and names.may_describe_package(path)
                if is_xml and Mets(file.on_its_own(), path).summary.is_from_a_dip:
                    return path
    return None


def _keeps_to_content(tree: Tree, document: Mets) -> bool:
    points_anywhere = False
    for locator in document.elements("FLocat", "mdRef"):
        if not hrefs.is_remote(locator):
            points_anywhere = True
            if not any(path.startswith(CONTENT) for path in hrefs.spellings(locator.get(HREF, ""))):
                return False
    others = (path for path in tree.files.without_litter() if path != document.name)
    return points_anywhere or all(path.startswith(CONTENT) for path in others)


class Native:
    kind = "native"
    content_prefix = CONTENT
    where_the_id_goes = "Put it in lmerObject:persistentIdentifier or OBJID of mets.xml"

    def __init__(self, tree: Tree, document: Mets) -> None:
        self.tree, self._document = tree, document

    def own_id(self) -> str | None:
        return self._document.summary.own_id

    def read(self, verification: Verification) -> Reading:
        document, findings = self._document, verification.findings
        own_file, content = self.tree.files[document.name], self.tree.below("content")
        if content.files.without_litter() or self._lists_a_file_that_is_there(verification):
            verification.verify(self._under_content(verification.located(document.claims(findings)), findings))
        else:  # The claims are about the stored files. They are read here for what is amiss in themselves.
            found = filter(None, map(verification.locate, document.claims(findings)))
            for batch in batched(self._under_content(found, findings), 1000):
                verification.note_listed(batch)
        findings.problems.extend(rules.broken_by(document))
        beside = self.tree.files.get(sealed_history.NAME)
        history = beside if beside and sealed_history.is_intact(beside.chunks(), beside.size) else None
        if history:
            verification.listed.add(history)
        if dip_list := self.tree.files.get(special_files.LIST):
            special_files.take_back(dip_list, content)
            verification.listed.add(dip_list)
        others = self.tree.files.without_litter().without(own_file)
        findings.problems.extend(verify.unlisted(others.paths_not_in(verification.listed), document.name))
        return Reading(
            content,
            mets=(own_file, document),
            is_verified_document=lambda path: (
                path in (document.name, special_files.LIST) or (history is not None and path == sealed_history.NAME)
            ),
            has_own_mets=True,
            kept_as=lambda path: None if path == special_files.LIST else path,
        )

    def _lists_a_file_that_is_there(self, verification: Verification) -> bool:
        """Even a file that is named like litter is content then."""
        if not self.tree.files.has_any_below(CONTENT):
            return False
        matches = filter(None, map(verification.locate, self._document.claims()))
        return any(match.path.startswith(CONTENT) for match in matches)

    @staticmethod
    def _under_content(matches: Iterable[Match], findings: Findings) -> Iterator[Match]:
        message = "A native SIP keeps its files under content/. Move this file there and correct its href."
        for match in matches:
            if not match.path.startswith(CONTENT):
                findings.problems.append(Problem(Code.METS_INVALID, match.path, message))
            elif names.has_escapes(match.path) and match.path not in match.claim.spellings:
                findings.problems.append(Problem(Code.UNICODE_TWINS, match.path, _TWIN))
            yield match
