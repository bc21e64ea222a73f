"""A SIP from the inbox that names no id goes by its own name."""

from collections.abc import Iterator
from pathlib import Path

from gumleaf.base.problems import Code, Problem
from gumleaf.base.text import printable
from gumleaf.model import ids, names
from gumleaf.sip.model import Sip


def proposed_id(sip: Path) -> str | None:
    """Only a container loses its extension, so that `a.jpg` and `a.tif` are two assets."""
    name = sip.name if sip.is_dir() else names.CONTAINER_SUFFIX.sub("", sip.name)
    return (ids.normalised(name) or None) if printable(name) == name else None


def doubts(path: Path, sip: Sip) -> Iterator[Problem]:
    """For a SIP that goes by its name."""
    if path.is_dir() and sip.kind != "bag" and not sip.has_own_mets:
        message = (
            "This folder names no id, and nothing shows that it is complete. "
            f"Accept it to store it as {sip.external_id}, or reject it and send it with an id."
        )
        yield Problem(Code.ID_MISSING, "", message)
