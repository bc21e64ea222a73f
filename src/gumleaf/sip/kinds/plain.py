"""Files without any metadata."""

from gumleaf.sip.extract import Tree
from gumleaf.sip.kinds.package import Reading, without_litter


class Plain:
    kind = "plain"
    content_prefix = ""
    where_the_id_goes = "It has no mets.xml or bagit.txt at its root. Make a SIP of it with `gumleaf pack`"

    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    def own_id(self) -> None:
        return None

    def read(self) -> Reading:
        return Reading(without_litter(self.tree.files), self.tree.folders)
