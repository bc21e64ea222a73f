"""Files without the structure of any other kind."""

from functools import partial

from gumleaf.sip.files import Tree
from gumleaf.sip.kinds import ech
from gumleaf.sip.kinds.package import Reading
from gumleaf.sip.verify import Verification


class Plain:
    kind = "plain"
    content_prefix = ""
    where_the_id_goes = "It has no mets.xml or bagit.txt at its root. Make a SIP of it with `gumleaf pack`"

    def __init__(self, tree: Tree, top: str) -> None:
        """`top` is empty, or the one folder that all lies in, with its slash."""
        self.tree, self._top = tree, top

    def own_id(self) -> None:
        return None

    def read(self, verification: Verification) -> Reading:
        return Reading(self.tree, partial(ech.sections, self.tree.files, self._top))
