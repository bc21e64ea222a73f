"""Which files a path means to a deletion. A file that was moved goes by where it last lay, in all its versions."""

from collections.abc import Iterator

from gumleaf.aip import rewriting
from gumleaf.aip.history import Commit
from gumleaf.aip.reader import Reader
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.model.deletions import Deletion, mark_of, refused
from gumleaf.model.files import FileRecord
from gumleaf.model.names import basename

MAX_FILES = 10_000


def with_its_moves(reader: Reader, asked: Deletion) -> Deletion:
    """What was moved away from its paths stays, and what was moved there goes from where it lay before."""
    moved_in, moved_out, staying = set[str](), set[str](), DiskDict[None]()
    for file, last_path in _with_last_paths(reader, asked):
        was_there = asked.names(file.path)
        if last_path != file.path and was_there != asked.names(last_path):
            (moved_out if was_there else moved_in).add(mark_of(file.path, file.sha256))
            if not was_there:  # A link that names this path, or lay there, knows no bytes.
                moved_in.add(mark_of(file.path, ""))
        elif was_there:
            staying.add(mark_of(file.path, file.sha256), None)
        if len(moved_in) + len(moved_out) > 4 * MAX_FILES:
            raise refused("Too many files have been moved into or out of this. Ask for the folders in it one by one.")
    spared = sorted(one for one in moved_out if one not in staying)
    return asked.model_copy(update={"moved_in": tuple(sorted(moved_in)), "moved_out": tuple(spared)})


def _with_last_paths(reader: Reader, asked: Deletion) -> Iterator[tuple[FileRecord, str]]:
    """The files of every version, each with the path that it last had. Nothing if none was ever moved.

    Stored bytes show where a file went in the next version. Where they were replaced, its path does.
    """
    versions = [one for one in rewriting.seen_by(asked, reader.history) if one.is_a_version]
    if not any(_has_moved_files(reader, one) for one in versions if one.kind == "edit"):
        return
    by_bytes, by_path, specials = DiskDict[str](), DiskDict[str](), DiskDict[None]()
    for commit in reversed(versions):
        listing = Spool(file for file in reader.listed(commit) if file.role == "content" or file.special)
        gone = (file for file in (listing if by_bytes else ()) if not (file.special and file.path in specials))
        went = ((file.path, by_bytes.get(_place_of(commit, file))) for file in gone)
        moves = DiskDict((old, new) for old, new in went if new and new != old)
        taken = DiskDict((new, None) for _, new in moves.pairs())
        by_bytes, later, by_path = DiskDict(), by_path, DiskDict()
        specials = DiskDict((file.path, None) for file in listing if file.special)
        for file in listing:
            next_path = moves.get(file.path) or (None if file.path in taken else file.path)
            last_path = later.get(next_path, next_path) if next_path else file.path
            if last_path != file.path:
                by_path[file.path] = last_path
            if file.original_path or file.special:
                by_bytes[_place_of(commit, file)] = file.path
            yield file, last_path


def _place_of(commit: Commit, file: FileRecord) -> str:
    """What a move of its folder leaves as it is."""
    if special := file.special:
        return f"{special.since} {file.mtime_ns} {basename(file.path)}/{special.target}"
    return f"{commit.tar(file.tar).path} {file.stored_as}"


def _has_moved_files(reader: Reader, commit: Commit) -> bool:
    """Spares parsing the list. Within a name, a quotation mark would have a backslash before it."""
    with reader.verified_copy(commit.files["files.jsonl"]) as lines:
        return any(b' "original_path": ' in line for line in lines)
