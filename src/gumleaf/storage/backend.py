"""The small interface behind which a storage location lies."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, Protocol

from attrs import frozen

from gumleaf.base.problems import Code, Problem, SystemFault, fault
from gumleaf.base.streams import overlapped

_REQUESTS_AT_ONCE = 10
TRANSIENT = "gumleaf-"
"""Starts the name of each file that lies in a location's root only while some work is unfinished."""
PROBE = f"{TRANSIENT}probe-"
"""Starts the name of a test file in a location's root. One that a killed process has left means nothing."""


class Missing(Exception):
    """The location answered, and has no such key. Any other failure is a SystemFault."""


class Mismatch(Exception):
    """These are not the recorded bytes."""


class Unreadable(SystemFault):
    """The medium keeps failing on this one file. If the location answers otherwise, that is damage."""


class Cold(SystemFault):
    """The file is there, in a class of storage from which it must be restored before it can be read.

    The problem's path is the location and the key.
    """


class Refused(SystemFault):
    """The server is there, and has said no to this request."""

    s3_code = ""


class RecallRefused(SystemFault):
    pass


class Frozen(NamedTuple):
    """What the server says of a file in an archive class."""

    size: int
    tag: str


class Backend(Protocol):
    name: str
    """The folder or URL. It holds no secret."""

    def prepare(self) -> None:
        """Makes the root of a new location. No other call ever does: a missing root may be an unmounted disk."""

    def create(self, key: str, chunks: Iterable[bytes], size: int) -> bool:
        """Writes durably, all or nothing, and only if the key is free. False if it is taken, if only by a retry.

        Of writers that race, exactly one wins, provided that the location `can_decide` and `chunks` is a list.
        An iterator is for a key that no other writer knows.
        """

    def can_decide(self, *, is_ours: bool = False) -> bool:
        """Whether `create` settles a race now, as the primary's must. It may write to find out.

        With `is_ours`, the caller is about to write here, and does not mind if a missing root file comes back.
        """

    def replace(self, key: str, chunks: Iterable[bytes], size: int) -> None:
        """Writes durably, all or nothing. An error raised by `chunks` leaves what was there."""

    def duplicate(self, key: str, to: str, size: int) -> None:
        """Durably gives a file's bytes a second, unused key, if possible without taking up room for them."""

    def read(self, key: str, start: int = 0, length: int | None = None, *, fresh: bool = False) -> Iterator[bytes]:
        """With `fresh`, from the medium and not from this machine's cache."""

    def walk(self, folder: str) -> dict[str, int]:
        """Every file below a folder, by its path from there, with its size."""

    def names(self, folder: str = "", starting: str = "") -> list[str]:
        """The files and folders directly in a folder."""

    def between(self, folder: str, after: str, before: str) -> Iterator[str]:
        """In order, the paths from a folder that sort between these, at no cost for the others.

        It is for files that all lie as deep as `after`, in folders whose names are of one length at each depth.
        """

    def delete(self, key: str, *, keep_versions: bool = False) -> None:
        """Where a location keeps a key's earlier versions, they go too, unless they are not gumleaf's to delete."""

    def erase_versions(self, folder: str, is_unwanted: Callable[[str], bool] = bool) -> list[str]:
        """Removes what is kept beside the present files, for the unwanted paths from there. Says why any remains."""

    def copies_elsewhere(self) -> list[str]:
        """A sentence for each copy that the location makes by itself, or may make, and that gumleaf can never erase."""

    def tidy(self, folder: str) -> None:
        """Removes what interrupted writes to a folder have left: empty folders, temporary files, open uploads."""

    def cold_files(self, folder: str) -> dict[str, Frozen]:
        """Those below a folder that lie in an archive class, whether or not they are recalled just now."""

    def freeze(self, key: str, sha256: str, storage_class: str) -> list[str]:
        """Moves a file, just read with this digest, to an archive class. Says why its warm version stays."""

    def recall(self, key: str, days: int, tier: str) -> None:
        """Asks for a cold file, unless that has been done. Raises RecallRefused if asking again cannot help."""


@frozen
class Source:
    """Where a file's bytes may be had. They are yet to be verified."""

    size: int
    chunks: Callable[[], Iterator[bytes]]

    @classmethod
    def copy_in(cls, backend: Backend, key: str, size: int) -> "Source":
        return cls(size, partial(backend.read, key, fresh=True))


def get(backend: Backend, key: str) -> bytes | None:
    try:
        return b"".join(backend.read(key, fresh=True))
    except Missing:
        return None


def get_each(backend: Backend, keys: Sequence[str]) -> list[bytes | None]:
    """For small files. A server is asked for several at once."""
    if "://" not in backend.name:
        return [get(backend, key) for key in keys]
    return list(overlapped((partial(get, backend, key) for key in keys), _REQUESTS_AT_ONCE))


def holds(backend: Backend, key: str, data: bytes) -> bool:
    try:
        return get(backend, key) == data
    except Unreadable:
        return False


def put_once(backend: Backend, key: str, data: bytes) -> bool:
    """Whether the key now holds these bytes, as read back. A refused write may be our own, sent twice."""
    backend.create(key, [data], len(data))
    return get(backend, key) == data


def put(backend: Backend, key: str, data: bytes) -> None:
    backend.replace(key, [data], len(data))


def misread(backend: Backend, key: str) -> SystemFault:
    return fault(Code.STORAGE_UNAVAILABLE, f"{key} read back differently than it was written.", backend.name)


def is_only_cold(error: SystemFault) -> bool:
    return all(problem.code == Code.COPY_COLD for problem in error.problems)


def is_partly_cold(error: Exception) -> bool:
    return isinstance(error, SystemFault) and any(problem.code == Code.COPY_COLD for problem in error.problems)


def coldness_of(backend: Backend, key: str) -> tuple[Problem, ...]:
    """Empty unless the file is there, and cannot be read until it is recalled."""
    try:
        b"".join(backend.read(key, 0, 1))
    except Cold as cold:
        return cold.problems
    except (Missing, Unreadable):
        pass
    return ()
