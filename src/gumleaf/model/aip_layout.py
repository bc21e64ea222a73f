"""How an Archivematica AIP is laid out: `METS.<UUID>.xml`, and beside it `objects/`, `logs/` and `thumbnails/`."""

import re
from collections.abc import Iterable

UUID = "[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
METS_NAME = re.compile(rf"METS\.({UUID})\.xml")


def may_be_its_mets(path: str) -> bool:
    """It lies at the top, or in a folder that wraps the AIP."""
    return path.count("/") < 2 and bool(METS_NAME.fullmatch(path.rpartition("/")[2]))


def folders_of_by_products(paths: Iterable[str]) -> list[str]:
    """Each ends in a slash. There are none unless these are the paths of one AIP."""
    tops = {path[: path.rfind("/") + 1] for path in paths if may_be_its_mets(path)}
    if "" not in tops and len(tops) != 1:
        return []
    return [f"{min(tops)}{name}/" for name in ("logs", "thumbnails")]
