"""Which files and folders a path means to a deletion. What was moved goes by where it last lay, in all its versions."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import takewhile

from gumleaf.aip import earlier_values, rewriting
from gumleaf.aip.history import Commit
from gumleaf.aip.reader import Reader
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.model.deletions import Deletion, mark_in, mark_of, refused
from gumleaf.model.files import FileRecord
from gumleaf.model.moves import same_folder
from gumleaf.model.names import folders_above

MAX_FILES = 10_000
_MAX_MARKS = 4 * MAX_FILES
_Paths = tuple[str, ...]
"""Those by which something can be asked for: where it last lay, and for a removed file, where its folder did."""


def with_its_moves(reader: Reader, asked: Deletion) -> Deletion:
    """What was moved away from its paths stays, and what was moved there goes from where it lay before."""
    moved_in, moved_out, staying = set[str](), set[str](), DiskDict[None]()
    for traced in _traced(reader, asked):
        for file in traced.files:
            was_there, goes = asked.names(file.path), any(map(asked.names, traced.last_paths(file.path)))
            if was_there != goes:
                (moved_in if goes else moved_out).update(_marks_of(file, with_its_links=goes))
            elif goes:
                for mark in _marks_of(file, with_its_links=True):
                    staying.add(mark, None)
            _require_few(moved_in, moved_out)
        going = DiskDict[None]()
        for folder in traced.folders:
            is_implied = asked.is_named(folder) or next(folders_above(folder[:-1]), "") in going
            if goes := any(map(asked.names, traced.last_paths(folder))):
                going.add(folder, None)
            if goes != is_implied:
                (moved_in if goes else moved_out).add(mark_in(traced.commit.version, folder))
            if goes and not is_implied and folder in traced.last_paths(folder):  # Links have only that name for it.
                moved_in.add(mark_of(folder, ""))
            _require_few(moved_in, moved_out)
    spared = sorted(one for one in moved_out if one not in staying)
    return asked.model_copy(update={"moved_in": tuple(sorted(moved_in)), "moved_out": tuple(spared)})


def with_the_field(reader: Reader, asked: Deletion, field: str) -> tuple[str, ...]:
    """The marks of all at and below these paths that has had this field, wherever it lay in each version."""
    asked, marks = with_its_moves(reader, asked), set[str]()
    for commit in rewriting.seen_by(asked, reader.history):
        content = (one for one in reader.files(commit) if one.role == "content")
        files = DiskDict((one.path, None) for one in content if asked.covers(one.path, one.sha256, 0))
        for path in (path for path, fields in earlier_values.of_its_files(reader, commit) if field in fields):
            if asked.covers_folder(path, commit.version) if path.endswith("/") else path in files:
                marks.add(mark_in(commit.version, path))
        if len(marks) > _MAX_MARKS:
            raise refused("Too many files have had this field. Ask for the folders in this one by one.")
    return tuple(sorted(marks))


def _marks_of(file: FileRecord, *, with_its_links: bool) -> list[str]:
    """A link knows no bytes, neither at its own path nor at one that it names."""
    if file.special:
        return [mark_of(file.path, ""), mark_of(f"{file.path}/", "")]
    return [mark_of(file.path, digest) for digest in (file.sha256, "")[: 1 + with_its_links]]


def _require_few(moved_in: set[str], moved_out: set[str]) -> None:
    if len(moved_in) + len(moved_out) > _MAX_MARKS:
        raise refused("Too many files have been moved into or out of this. Ask for the folders in it one by one.")


def _traced(reader: Reader, asked: Deletion) -> Iterator["_Traced"]:
    """Every version, from the latest back. None if nothing was ever moved."""
    versions = rewriting.versions_seen_by(asked, reader.history)
    if not any(_has_moved_files(reader, one) for one in versions if one.kind == "edit"):
        return
    later, later_folders = None, DiskDict[None]()
    for commit in reversed(versions):
        traced = _Traced(commit, reader.listed(commit))
        if later:
            traced.follow_into(later, later_folders)
        for folder in traced.folders:
            later_folders.add(folder, None)
        yield (later := traced)


class _Traced:
    """What became of the files and folders of one version. The path of a folder ends in a slash."""

    def __init__(self, commit: Commit, listing: Iterable[FileRecord]) -> None:
        self.commit, self.files = commit, Spool[FileRecord]()
        self.folders = Spool[str]()
        """Each comes after the one that it lies in."""
        self._paths, self._moved_here, self._last = DiskDict[None](), DiskDict[str](), DiskDict[_Paths]()
        for file in (file for file in listing if file.role not in ("mets", "provenance")):
            path = file.path + "/" * (file.role == "folder")
            self.folders.extend([*takewhile(lambda one: self._paths.add(one, None), folders_above(path))][::-1])
            if file.role != "folder":
                self.files.append(file)
                self._paths.add(path, None)
                if file.original_path:
                    self._moved_here[self._place_of(file)] = path

    def last_paths(self, path: str) -> _Paths:
        return self._last.get(path, (path,))

    def follow_into(self, later: "_Traced", later_folders: DiskDict[None]) -> None:
        """Stored bytes show where a file went in the next version. Where they were replaced, its path does."""
        went = ((file.path, later._moved_here.get(self._place_of(file))) for file in self.files)
        moves = DiskDict((old, new) for old, new in went if new and new != old)
        taken = DiskDict((new, None) for _, new in moves.pairs())

        def next_path(path: str) -> str | None:
            return moves.get(path) or (path if path in later._paths and path not in taken else None)

        renamed = _renamed((file.path, next_path(file.path)) for file in self.files) if moves else DiskDict[str]()
        reused = DiskDict[None]()
        for folder in self.folders:
            above = next(folders_above(folder[:-1]), "")
            renamed.add(folder, new := renamed.get(folder) or renamed.get(above, above) + folder[len(above) :])
            if new != folder and (folder in later_folders or above in reused):
                reused.add(folder, None)
            # Its former name still means it, until another folder gets that.
            self._note(folder, (*later.last_paths(new), *[folder] * (folder not in reused)))
        for file in self.files:
            if new_path := next_path(file.path):
                self._note(file.path, later.last_paths(new_path))
            else:
                self._note(file.path, (file.path, *self._last.get(next(folders_above(file.path), ""), ())))

    def _note(self, path: str, last_paths: _Paths) -> None:
        if (last_paths := tuple(dict.fromkeys(last_paths))) != (path,):
            self._last[path] = last_paths

    def _place_of(self, file: FileRecord) -> str:
        """What a move leaves as it is."""
        if file.special:
            return f"{file.special.since} {file.original_path or file.path}"
        return f"{self.commit.tar(file.tar).path} {file.stored_as}"


def _renamed(moves: Iterable[tuple[str, str | None]]) -> DiskDict[str]:
    """A folder is still there if any of its files is. Or else it is the new one that most of them went to."""
    votes = DiskDict[Counter[str]]()
    for old, new in ((old, new) for old, new in moves if new):
        for folder in folders_above(old):
            if there := same_folder(folder, old, new):
                (some := votes.get(folder, Counter[str]()))[there] += 1
                votes[folder] = some
    found = DiskDict((folder, folder) for folder, some in votes.pairs() if folder in some)
    for folder, some in votes.pairs():
        if new_name := next((one for one, _ in some.most_common() if found.get(one) != one), None):
            found.add(folder, new_name)
    return found


def _has_moved_files(reader: Reader, commit: Commit) -> bool:
    """Spares parsing the list. Within a name, a quotation mark would have a backslash before it."""
    with reader.verified_copy(commit.files["files.jsonl"]) as lines:
        return any(b' "original_path": ' in line for line in lines)
