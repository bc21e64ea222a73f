"""What every container reader gives."""

from collections.abc import Callable, Iterator
from typing import Literal, Protocol, cast

from attrs import frozen
from zlib_ng import zlib_ng

from gumleaf.base.problems import Code, ContentError, rejection
from gumleaf.base.settings import Limits
from gumleaf.base.text import size

INFLATE_ERROR = cast(type[Exception], zlib_ng.error)


@frozen
class Member:
    name: str
    """As the container spells it; not yet checked."""
    type: Literal["file", "folder", "hard link", "other"]
    size: int
    mtime_ns: int
    read: Callable[[], Iterator[bytes]]
    """Gives exactly `size` bytes or raises. Valid until the next member is asked for."""
    target: str = ""
    """For a hard link, which has no bytes to read: the earlier member that has them."""


class Container(Protocol):
    def survey(self) -> int | None:
        """Refuses at once what is past the limits. Returns the unpacked size where that is cheap to know."""

    def members(self) -> Iterator[Member]:
        """Every member, or a ContentError: never just fewer."""


def nothing() -> Iterator[bytes]:
    return iter(())


def within(limits: Limits, entries: int, total: int) -> None:
    if entries > limits.max_files:
        message = f"The package has more than {limits.max_files:,} files and folders (limits.max_files). Split it."
        raise rejection(Code.TOO_MANY_FILES, message)
    if total > limits.max_bytes:
        message = f"The package unpacks to more than {size(limits.max_bytes)} (limits.max_bytes). Split it."
        raise rejection(Code.TOO_MANY_BYTES, message)


def truncated(path: str, kind: str) -> ContentError:
    return rejection(Code.CONTAINER_TRUNCATED, f"The {kind} is cut short. Send the whole file again.", path)


def damaged(path: str, kind: str, cause: object) -> ContentError:
    return rejection(Code.CONTAINER_DAMAGED, f"The {kind} is damaged ({cause}). Pack and send it again.", path)


def encrypted(path: str, kind: str) -> ContentError:
    return rejection(Code.CONTAINER_ENCRYPTED, f"The {kind} is encrypted. Send it without a password.", path)


def unreadable(path: str) -> ContentError:
    return rejection(Code.SIP_UNREADABLE, "gumleaf has no permission to read this. Make it readable.", path)


def is_disk_error(error: BaseException) -> bool:
    """Decompressors raise OSError for bad data, too, but without an errno. EINVAL is a seek to a damaged offset."""
    return isinstance(error, OSError) and error.errno not in (None, 22)
