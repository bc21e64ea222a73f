"""What every container reader gives."""

import stat
from collections.abc import Callable, Iterator
from typing import Literal, Protocol, cast

from attrs import frozen
from pydantic import ByteSize
from zlib_ng import zlib_ng

from gumleaf.base.problems import Code, ContentError, Problem, rejection
from gumleaf.base.settings import Limits
from gumleaf.base.text import size

MemberType = Literal["file", "folder", "hard link", "link", "other"]
INFLATE_ERROR = cast(type[Exception], zlib_ng.error)
UNLIMITED = Limits.model_construct(
    max_bytes=ByteSize(2**62), max_files=2**62, max_depth=2000, max_mets_size=ByteSize(2**62)
)
"""For what has been found to be within the limits of its day."""
MAX_TARGET_BYTES = 4095
_KINDS = {stat.S_IFCHR: "device", stat.S_IFBLK: "device", stat.S_IFSOCK: "socket", stat.S_IFIFO: "pipe"}


@frozen
class Member:
    name: str
    """As the container spells it, with surrogates for bytes that are not UTF-8; not yet checked."""
    type: MemberType
    size: int
    mtime_ns: int
    read: Callable[[], Iterator[bytes]]
    """Gives exactly `size` bytes or raises. Valid until the next member is asked for."""
    target: str = ""
    """For a hard link, which has no bytes to read: the earlier member that has them. For a link: what it says."""
    kind: str = ""
    """What an `other` is: one of `OMITTED_KINDS`."""


class Unreadable(ContentError):
    """Permissions or a bad disk keep this one file from being read."""


class Container(Protocol):
    def survey(self) -> int | None:
        """Refuses at once what is past the limits. Returns the unpacked size where that is cheap to know."""

    def members(self) -> Iterator[Member]:
        """Every member, or a ContentError: never just fewer."""


def nothing() -> Iterator[bytes]:
    return iter(())


def link(name: str, mtime_ns: int, target: str) -> Member:
    """One whose target no file system could hold is omitted."""
    if "\0" in target or not 0 < len(target.encode(errors="surrogateescape")) <= MAX_TARGET_BYTES:
        return omitted(name, mtime_ns, "unreadable link")
    return Member(name, "link", 0, mtime_ns, nothing, target)


def link_in(member: Member) -> Member:
    """Zip and 7z store a link as a file whose bytes are its target."""
    target = b"".join(member.read()) if member.size <= MAX_TARGET_BYTES else b""
    return link(member.name, member.mtime_ns, target.decode(errors="surrogateescape"))


def omitted(name: str, mtime_ns: int, kind: str) -> Member:
    return Member(name, "other", 0, mtime_ns, nothing, kind=kind)


def kind_of(mode: int) -> str:
    """Of what is no file, folder or link."""
    return _KINDS.get(stat.S_IFMT(mode), "special file")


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


def unreadable(path: str, cause: str = "gumleaf has no permission to read this. Make it readable.") -> Unreadable:
    return Unreadable([Problem(Code.SIP_UNREADABLE, path, cause)])


def is_disk_error(error: BaseException) -> bool:
    """Decompressors raise OSError for bad data, too, but without an errno. EINVAL is a seek to a damaged offset."""
    return isinstance(error, OSError) and error.errno not in (None, 22)
