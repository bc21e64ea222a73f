"""Files without the structure of any other kind."""

from itertools import islice

from gumleaf.base.problems import ContentError
from gumleaf.metadata.mets import Mets
from gumleaf.model import names
from gumleaf.sip.files import Tree
from gumleaf.sip.kinds.package import Reading, top_files
from gumleaf.sip.verify import Verification


class Plain:
    kind = "plain"
    content_prefix = ""
    where_the_id_goes = "It has no mets.xml or bagit.txt at its root. Make a SIP of it with `gumleaf pack`"

    def __init__(self, tree: Tree, *, may_be_wrapped: bool) -> None:
        self.tree, self._may_be_wrapped = tree, may_be_wrapped

    def own_id(self) -> str | None:
        """That of the one METS at the top, if its name gives it away: the inbox unpacks no other file."""
        wrapper = self.tree.wrapper() if self._may_be_wrapped else None
        top = self.tree.below(wrapper) if wrapper else self.tree
        found = list(islice((p for p in top_files(top) if names.mentions_mets(p) and not names.is_litter(p)), 2))
        if len(found) != 1:
            return None
        try:
            return Mets(top.files[found[0]].on_its_own(), found[0]).checked().summary.own_id
        except ContentError:
            return None

    def read(self, verification: Verification) -> Reading:
        return Reading(self.tree)
