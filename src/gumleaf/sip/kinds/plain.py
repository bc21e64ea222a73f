"""Files without the structure of any other kind."""

from gumleaf.base.problems import ContentError
from gumleaf.metadata import mets
from gumleaf.model import names
from gumleaf.sip.extract import Tree
from gumleaf.sip.kinds.package import Reading, without_litter


class Plain:
    kind = "plain"
    content_prefix = ""
    where_the_id_goes = "It has no mets.xml or bagit.txt at its root. Make a SIP of it with `gumleaf pack`"

    def __init__(self, tree: Tree, *, may_be_wrapped: bool) -> None:
        self.tree, self._may_be_wrapped = tree, may_be_wrapped

    def own_id(self) -> str | None:
        """That of the one METS at the top, if its name gives it away: the inbox unpacks no other file."""
        wrapper = names.wrapper(self.tree.files, self.tree.folders) if self._may_be_wrapped else None
        top = self.tree.below(wrapper) if wrapper else self.tree
        found = [
            path for path in top.files if "/" not in path and names.mentions_mets(path) and not names.is_litter(path)
        ]
        if len(found) != 1:
            return None
        try:
            return mets.own_id(mets.parse_any_version(top.files[found[0]].blob, found[0]))
        except ContentError:
            return None

    def read(self) -> Reading:
        return Reading(without_litter(self.tree.files), self.tree.folders)
