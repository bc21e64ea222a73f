"""Where a person says that something lies: on this machine, or in a bucket."""

import os
import re

from gumleaf.model import names

_S3 = re.compile(r"\s*s3://?", re.IGNORECASE)  # A `Path` has swallowed the second slash.


def is_in_s3(place: str) -> bool:
    return bool(_S3.match(place))


def absolute(place: str | os.PathLike[str]) -> str:
    """A space at either end is a slip in a form, and `\\xe9` a byte, unless something really has that name."""
    text = os.fspath(place)
    if names.is_utf8(text) and not os.path.lexists(text) and os.path.lexists(names.raw(text)):
        text = names.raw(text)
    if is_in_s3(text):
        return _S3.sub("s3://", text, count=1).rstrip()
    return os.path.abspath(os.path.expanduser(text if os.path.lexists(text) else text.strip()))


def if_given(place: str | None) -> str | None:
    return absolute(place) if place and place.strip() else None


def file_name_for(url: str) -> str:
    """For a copy of what lies there."""
    name = url.rstrip("/").rpartition("/")[2]
    return name if name.strip(".") and "\0" not in name and len(name.encode()) <= names.MAX_NAME_BYTES else "download"
