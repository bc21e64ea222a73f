"""Which files a path means to a deletion. A file that was moved goes by where it last lay, in all its versions."""

from collections.abc import Iterator

from gumleaf.aip import rewriting
from gumleaf.aip.reader import Reader
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.model.deletions import Deletion, mark_of, refused
from gumleaf.model.files import FileRecord

MAX_FILES = 10_000


def with_its_moves(reader: Reader, asked: Deletion) -> Deletion:
    """What was moved away from its paths stays, and what was moved there goes from where it lay before."""
    moved_in, moved_out, staying = set[str](), set[str](), DiskDict[None]()
    for file, last_path in _moved_later(reader, asked):
        if (was_there := asked.names(file.path)) != asked.names(last_path):
            (moved_out if was_there else moved_in).add(mark_of(file.path, file.sha256))
        elif was_there:
            staying.add(mark_of(file.path, file.sha256), None)
        if len(moved_in) + len(moved_out) > 2 * MAX_FILES:
            raise refused("Too many files have been moved into or out of this. Ask for the folders in it one by one.")
    spared = sorted(one for one in moved_out if one not in staying)
    return asked.model_copy(update={"moved_in": tuple(sorted(moved_in)), "moved_out": tuple(spared)})


def _moved_later(reader: Reader, asked: Deletion) -> Iterator[tuple[FileRecord, str]]:
    """The files of every version, each with the path that it last had. Nothing if no edit can have moved any.

    Stored bytes show where a file went in the next version. Where they were replaced, its path does.
    """
    versions = [one for one in rewriting.seen_by(asked, reader.history) if one.is_a_version]
    by_bytes, by_path = DiskDict[str](), DiskDict[str]()
    for commit in reversed(versions) if any(one.kind == "edit" for one in versions) else ():
        listing = Spool(file for file in reader.listed(commit) if file.role == "content")
        places = Spool(f"{commit.tar(file.tar).path} {file.stored_as}" for file in listing)
        kept = DiskDict((path, None) for path in map(by_bytes.get, places) if path)
        here, last = DiskDict[str](), DiskDict[str]()
        for file, place in zip(listing, places, strict=True):
            later = by_bytes.get(place) or (None if file.path in kept else file.path)
            here[place], last[file.path] = file.path, by_path.get(later or "", file.path)
            yield file, last[file.path]
        by_bytes, by_path = here, last
