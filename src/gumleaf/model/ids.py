"""External ids, and the asset ids that follow from them."""

import re
import unicodedata
import uuid

from gumleaf.base.problems import Code, rejection
from gumleaf.base.text import xml_safe

MAX_LENGTH = 2000
_ASSET_ID = re.compile(r"(?:urn:uuid:)?([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})", re.IGNORECASE)


def normalised(external_id: str) -> str:
    return unicodedata.normalize("NFC", external_id.strip())


def checked(external_id: str) -> str:
    text = normalised(external_id)
    if not text or len(text) > MAX_LENGTH or xml_safe(text) != text:
        raise rejection(Code.ID_INVALID, f"An id needs 1 to {MAX_LENGTH} characters, and no control characters.")
    return text


def asset_id(external_id: str) -> str:
    name = normalised(external_id).encode("utf-8", "replace").decode()
    return uuid.uuid5(uuid.NAMESPACE_URL, name).urn


def candidates(either_id: str) -> list[str]:
    """The asset ids that a person may mean. An external id can itself be a UUID, and then comes first."""
    match = _ASSET_ID.fullmatch(either_id.strip())
    return [asset_id(either_id), *([f"urn:uuid:{match[1].lower()}"] if match else [])]


def address(asset_id: str) -> str:
    """As it stands in the addresses of the reading room."""
    return asset_id.removeprefix("urn:uuid:")


def at_address(written: str) -> str:
    """The asset id, and never an external id that looks like one. Any other text stays as it is."""
    return candidates(written)[-1] if _ASSET_ID.fullmatch(written) else written
