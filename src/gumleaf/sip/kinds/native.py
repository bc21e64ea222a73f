"""The native SIP: `mets.xml` and `content/`."""

from pathlib import Path

from gumleaf.base.problems import Code, Problem
from gumleaf.metadata import mets, xml
from gumleaf.metadata.xml import HREF, Element, M
from gumleaf.model.claims import Findings
from gumleaf.sip import verify
from gumleaf.sip.extract import Tree
from gumleaf.sip.kinds.package import Reading, root_mets, without_litter

CONTENT = "content/"


def recognise(tree: Tree, _work: Path) -> "Native | None":
    """A METS that has LMER, or that points only into `content/`."""
    if (name := root_mets(tree)) is None:
        return None
    if (root := xml.parse(tree.files[name].blob, name)).tag != f"{M}mets":
        return None
    if mets.has_lmer(root):
        return Native(tree, name, root)
    locators = [*mets.own_sections(root, "fileSec", "FLocat"), *mets.references(root)]
    paths = [mets.spellings(locator.get(HREF, "")) for locator in locators if not mets.is_remote(locator)]
    inside = all(any(path.startswith(CONTENT) for path in forms) for forms in paths)
    alone = all(path == name or path.startswith(CONTENT) for path in without_litter(tree.files))
    return Native(tree, name, root) if inside and (paths or alone) else None


class Native:
    kind = "native"
    content_prefix = CONTENT
    where_the_id_goes = "Put it in lmerObject:persistentIdentifier or OBJID of mets.xml"

    def __init__(self, tree: Tree, name: str, root: Element) -> None:
        self.tree, self._name, self._root = tree, name, root

    def own_id(self) -> str | None:
        return mets.own_id(self._root)

    def read(self) -> Reading:
        claims, findings = mets.claims(self._root, self._name)
        findings += Findings(tuple(mets.broken_rules(self._root, self._name)))
        files = {path: entry for path, entry in self.tree.files.items() if path != self._name}
        matches = verify.match(claims, files)
        listed = matches.paths
        present = without_litter(files, listed)
        content = {path[len(CONTENT) :]: entry for path, entry in present.items() if path.startswith(CONTENT)}
        if content:  # Without any, the claims are about the stored files.
            findings += verify.verify_unpacked(matches, files)
        message = "A native SIP keeps its files under content/. Move this file there and correct its href."
        outside = [Problem(Code.METS_INVALID, path, message) for path in sorted(listed) if not path.startswith(CONTENT)]
        findings += Findings((*outside, *verify.unlisted(present.keys() - listed, self._name)))
        return Reading(
            content,
            self.tree.below("content").folders,
            findings,
            mets=(self.tree.files[self._name], self._root),
            declared_formats={path[len(CONTENT) :]: claim.format for path, claim in matches.found if claim.format},
            claims=() if content else tuple(claims),
            verified_documents={self._name},
            has_own_mets=True,
        )
