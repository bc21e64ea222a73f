"""Whether a download is the AIP that was asked for."""

from gumleaf.base.problems import Code, rejection
from gumleaf.model.origins import Origin
from gumleaf.sip.files import Tree
from gumleaf.sip.kinds.archivematica import aip
from gumleaf.sip.model import Sip


def require_the_aip(origin: Origin, sip: Sip) -> None:
    """Without a checksum, only what is in a download can tell it from a proxy's page or from another AIP."""
    named = aip.uuid_of(Tree(sip.content))
    if origin.unverified and (named.lower() != origin.uuid if named else sip.kind != "bag"):
        found = f"the AIP {named}" if named else "no AIP"
        raise rejection(Code.SIP_UNREADABLE, f"What the Storage Service sent for this UUID is {found}.")
