"""The files of a package, in a table on disk. Each state adds what it learns to it, and streams from it."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import attrs
from attrs import evolve, frozen

from gumleaf.base import digests, spill
from gumleaf.base.problems import Code, SystemFault, fault
from gumleaf.base.streams import WORTH_A_THREAD, read_at, read_file, tap, write_file
from gumleaf.model import names
from gumleaf.model.files import FileRecord, Format, Original, Special, Validation, special_file
from gumleaf.parsers.sources import Source
from gumleaf.sip.sniffing import Hint

ONLY_LISTED = -1
"""In place of the version that brought a special file, where a DIP lists it."""
_PAGE = 2000
_COLUMNS = "number, path, size, mtime_ns, place, start, sha256, other_digests, hint, is_litter, format, declared_format"
_COLUMNS += ", validation"
_SCHEMA = (
    f"CREATE TABLE files ({_COLUMNS}, describes_package, loose_path, PRIMARY KEY (path)) WITHOUT ROWID",
    "CREATE INDEX describing ON files (path) WHERE describes_package",
    "CREATE INDEX loosely ON files (loose_path) WHERE loose_path IS NOT NULL",
    "CREATE TABLE folders (path PRIMARY KEY, mtime_ns) WITHOUT ROWID",
    "CREATE TABLE specials (path PRIMARY KEY, mtime_ns, kind, target, since, leads_to, its_digest, original_path) "
    "WITHOUT ROWID",
)
_BELOW = "path >= ?1 AND path < ?1 || CAST(x'ff' AS TEXT)"
"""Paths that start with the first parameter. No UTF-8 has that byte."""


class PackageFile(NamedTuple):
    path: str
    """Its path in the container."""
    size: int
    mtime_ns: int
    place: str
    """The file in which its bytes lie."""
    digests: dict[str, str]
    hint: Hint = ""
    """Whether its first bytes suggest that it states checksums."""
    number: int = -1
    """Its place in the table, for a `FileSet`."""
    is_litter: bool = False
    """It is named like what Finder and Explorer leave behind, and nothing lists it."""
    format: Format | None = None
    declared_format: str = ""
    offset: int | None = None
    """Where its bytes start, if it is small and shares its place with others."""
    validation: Validation | None = None

    @property
    def source(self) -> Source:
        """For a parser."""
        return Source(self.place, self.offset, self.size)

    @property
    def sha256(self) -> str:
        return self.digests["sha256"]

    def chunks(self) -> Iterator[bytes]:
        return read_file(self.place) if self.offset is None else iter([read_at(self.place, self.offset, self.size)])

    def verified_chunks(self) -> Iterator[bytes]:
        """Raises after the last if they are not what was unpacked."""
        digest = hashlib.sha256()
        try:
            yield from tap(self.chunks(), digest.update)
        except OSError as error:
            raise work_damaged(self.path, self.place) from error
        if digest.hexdigest() != self.sha256:
            raise work_damaged(self.path, self.place)

    def on_its_own(self) -> str:
        """A file with just its bytes, for a library that takes nothing else."""
        if self.offset is None:
            return self.place
        with suppress(FileExistsError):
            write_file(path := f"{self.place}-{self.offset}-{self.size}", self.chunks())
        return path


def work_damaged(path: str, place: str) -> SystemFault:
    message = (
        f"Its copy in the work folder, {place}, has changed or cannot be read. The package and storage are not at "
        "fault. Check that disk, and keep other programs, such as virus scanners and cleaners, out of that folder."
    )
    return fault(Code.WORK_DAMAGED, message, path)


def require_unchanged(files: Iterable[PackageFile]) -> None:
    """Reads and hashes them all again, so it is for finding the cause once something has failed."""
    for file in files:
        for _ in file.verified_chunks():
            pass


class FileTable:
    def __init__(self) -> None:
        self.database = spill.database(self)
        self.size = 0
        self.respelt: spill.DiskDict[str] = spill.DiskDict()
        """The paths of files that are spelt otherwise than they are named, by their names."""
        for statement in _SCHEMA:
            self.database.execute(statement)

    def add_files(self, files: Iterable[PackageFile]) -> None:
        for batch in spill.batched(files, _PAGE):
            rows = [_row(number, file) for number, file in enumerate(batch, self.size)]
            self.database.executemany(f"INSERT INTO files VALUES ({', '.join('?' * len(rows[0]))})", rows)
            self.size += len(rows)
            for file in (file for file in batch if "\\x" in file.path):
                self.respelt[names.raw(file.path)] = file.path

    def add_folder(self, path: str, mtime_ns: int) -> None:
        self.database.execute("INSERT OR REPLACE INTO folders VALUES (?, ?)", (path, mtime_ns))

    def add_special(self, file: FileRecord, *, is_only_listed: bool = False) -> None:
        """Its `since` is 0 unless an earlier ingest has seen it. Its folder stays even where it is not made again."""
        assert file.special
        kind, target, since, end = file.special
        row = file.path, file.mtime_ns, kind, target, ONLY_LISTED if is_only_listed else since
        past = *(end or (None, None)), file.original_path
        self.database.execute("INSERT OR REPLACE INTO specials VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*row, *past))
        if folder := file.path.rpartition("/")[0]:
            self.database.execute("INSERT OR IGNORE INTO folders VALUES (?, ?)", (folder, file.mtime_ns))

    def irregular_paths(self) -> Iterator[str]:
        """Those of special files, and of all files that are not in Unicode's composed form, among a few others."""
        query = "SELECT path FROM files WHERE loose_path IS NOT NULL UNION ALL SELECT path FROM specials"
        return (path for (path,) in self.database.execute(query))

    def respell(self, old: str, new: str) -> None:
        """Renames a file, or a folder with all in it. The name is still the same bytes."""
        for table in ("files", "folders", "specials"):
            query = f"SELECT path FROM {table} WHERE path = ?2 OR ({_BELOW})"
            for (path,) in spill.Spool(self.database.execute(query, (f"{old}/", old))):
                moved = new + path.removeprefix(old)
                self.database.execute(f"UPDATE {table} SET path = ? WHERE path = ?", (moved, path))
                if table == "files":
                    self.database.execute("UPDATE files SET loose_path = ? WHERE path = ?", (_loose(moved), moved))
                    self.respelt[names.raw(moved)] = moved


class FileSet:
    """Some of a table's files, at a byte for each."""

    def __init__(self, files: "Files") -> None:
        self._flags = bytearray(files.table.size)

    def add(self, file: PackageFile) -> None:
        self._flags[file.number] = 1

    def __contains__(self, number: int) -> bool:
        return bool(self._flags[number])


@frozen(eq=False, repr=False)
class Files(Mapping[str, PackageFile]):
    """A view of the table: files by their paths below some folder, in the order of those paths."""

    table: FileTable
    prefix: str = ""
    condition: str = "1"

    def below(self, folder: str) -> "Files":
        return evolve(self, prefix=f"{self.prefix}{folder}/")

    def without_litter(self) -> "Files":
        return self._where("NOT is_litter")

    def without(self, file: PackageFile) -> "Files":
        return self._where(f"number != {file.number:d}")

    def describing_the_package(self) -> "Files":
        return self._where("describes_package")

    def named_with_or_hinted(self, *parts: str) -> "Files":
        """Those with a hint, or with one of these words of ours anywhere in the path."""
        return self._where(" OR ".join(["hint != ''", *(f"path LIKE '%{part}%'" for part in parts)]))

    def __getitem__(self, path: str) -> PackageFile:
        query = f"SELECT {_COLUMNS} FROM files WHERE path = ? AND {self.condition}"
        if (row := self.table.database.execute(query, (self.prefix + path,)).fetchone()) is None:
            raise KeyError(path)
        return _file(row)

    def __iter__(self) -> Iterator[str]:
        start = len(self.prefix)
        return (row[1][start:] for row in self._rows("number, path"))

    def __len__(self) -> int:
        return self._total("count(*)")

    def __bool__(self) -> bool:
        return self.has_any_below("")

    def pairs(self, starting_with: str = "") -> Iterator[tuple[str, PackageFile]]:
        """As `items`, in one pass. The table may be changed meanwhile."""
        start = len(self.prefix)
        return ((row[1][start:], _file(row)) for row in self._rows(_COLUMNS, starting_with))

    def pairs_outside(self, other: "Files") -> Iterator[tuple[str, PackageFile]]:
        literal = other.prefix.encode().hex()
        inside = f"substr(path, 1, {len(other.prefix)}) = CAST(x'{literal}' AS TEXT) AND {other.condition}"
        return self._where(f"NOT ({inside})").pairs()

    def paths_not_in(self, files: FileSet) -> Iterator[str]:
        start = len(self.prefix)
        return (path[start:] for number, path in self._rows("number, path") if number not in files)

    def total_size(self) -> int:
        return self._total("sum(size)")

    def has_any_below(self, start: str) -> bool:
        query = f"SELECT 1 FROM files WHERE {_BELOW} AND {self.condition} LIMIT 1"
        return self.table.database.execute(query, (self.prefix + start,)).fetchone() is not None

    def find(self, path: str, key: Callable[[str], str] = names.nfc) -> tuple[str, PackageFile] | None:
        """Exactly, or else by `key`, which may be no looser than `names.as_a_manifest_can_hold`."""
        if file := self.get(path):
            return path, file
        respelt = self.table.respelt.get(self.prefix + path, "")
        if respelt.startswith(self.prefix) and (file := self.get(found := respelt.removeprefix(self.prefix))):
            return found, file
        query = f"SELECT {_COLUMNS} FROM files WHERE (path = ?1 OR loose_path = ?1) AND {self.condition}"
        for row in self.table.database.execute(query, (names.as_a_manifest_can_hold(self.prefix + path),)).fetchall():
            found = row[1].removeprefix(self.prefix)
            if row[1].startswith(self.prefix) and key(found) == key(path):
                return found, _file(row)
        return None

    def note_listed(self, files: Iterable[tuple[PackageFile, str]]) -> None:
        """With the format that is declared for each. A listed file is never litter."""
        rows = [(declared or file.declared_format, file.path) for file, declared in files if declared or file.is_litter]
        self.table.database.executemany("UPDATE files SET is_litter = 0, declared_format = ? WHERE path = ?", rows)

    def note_date(self, path: str, mtime_ns: int) -> None:
        self.table.database.execute("UPDATE files SET mtime_ns = ? WHERE path = ?", (mtime_ns, self.prefix + path))

    def note_formats(self, files: Iterable[tuple[PackageFile, Format]]) -> None:
        rows = [(_format_as_text(found), file.path) for file, found in files]
        self.table.database.executemany("UPDATE files SET format = ? WHERE path = ?", rows)

    def note_validations(self, files: Iterable[tuple[PackageFile, Validation]]) -> None:
        rows = [(json.dumps(attrs.astuple(found, recurse=False)), file.path) for file, found in files]
        self.table.database.executemany("UPDATE files SET validation = ? WHERE path = ?", rows)

    def add_digests(self, needs: Iterable[tuple[PackageFile, Iterable[str]]], read: "Read | None" = None) -> None:
        """Reads files again for digests that were not known to be needed, as when a tar's METS comes last.

        The files that are passed get them too.
        """
        lacking: dict[str, tuple[list[PackageFile], set[str]]] = {}
        for file, algorithms in needs:
            if wanted := [name for name in algorithms if name not in file.digests]:
                copies, all_wanted = lacking.setdefault(file.path, ([], set()))
                copies.append(file)
                all_wanted.update(wanted)

        def take(path: str) -> tuple[str, str]:
            copies, wanted = lacking[path]
            taken = read(copies[0], wanted) if read else digests.of(wanted, copies[0].chunks())
            for file in copies:
                file.digests.update(taken)
            return _other_digests(copies[0].digests), path

        large = {path for path, (copies, _) in lacking.items() if copies[0].size >= WORTH_A_THREAD}
        rows = [take(path) for path in lacking if path not in large]
        if large:
            with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
                rows += pool.map(take, large)
        self.table.database.executemany("UPDATE files SET other_digests = ? WHERE path = ?", rows)

    def _where(self, condition: str) -> "Files":
        return evolve(self, condition=f"{self.condition} AND ({condition})")

    def _total(self, function: str) -> int:
        query = f"SELECT {function} FROM files WHERE {_BELOW} AND {self.condition}"
        return int(self.table.database.execute(query, (self.prefix,)).fetchone()[0] or 0)

    def _rows(self, columns: str, starting_with: str = "") -> Iterator[Any]:
        start = last = self.prefix + starting_with
        within = f"path > ?2 AND path < ?1 || CAST(x'ff' AS TEXT) AND {self.condition}"
        query = f"SELECT {columns} FROM files WHERE {within} ORDER BY path LIMIT {_PAGE}"
        while rows := self.table.database.execute(query, (start, last)).fetchall():
            yield from rows
            if len(rows) < _PAGE:
                return
            last = rows[-1][1]


Read = Callable[[PackageFile, set[str]], dict[str, str]]
"""Takes digests of a file whose bytes do not lie at its `place`."""


@frozen(repr=False)
class Tree:
    """The files and folders below some root."""

    files: Files

    @classmethod
    def of(cls, files: Iterable[PackageFile]) -> "Tree":
        (table := FileTable()).add_files(files)
        return cls(Files(table))

    def below(self, folder: str) -> "Tree":
        return Tree(self.files.below(folder))

    def folders(self, starting_with: str = "") -> Iterator[tuple[str, int]]:
        """Those that the container names, with their dates."""
        prefix, query = self.files.prefix, f"SELECT path, mtime_ns FROM folders WHERE {_BELOW} ORDER BY path"
        for path, mtime_ns in self.files.table.database.execute(query, (prefix + starting_with,)):
            yield path[len(prefix) :], mtime_ns

    def has_folder(self, path: str) -> bool:
        is_named = next(self.folders(path), ("",))[0] == path or next(self.folders(f"{path}/"), None) is not None
        return is_named or self.files.has_any_below(f"{path}/")

    def special_files(self) -> Iterator[FileRecord]:
        """Links, and what could not be stored, in the order of their paths."""
        prefix, query = self.files.prefix, f"SELECT * FROM specials WHERE {_BELOW} ORDER BY path"
        for path, *rest in self.files.table.database.execute(query, (prefix,)):
            yield _special(path[len(prefix) :], *rest)

    def special_file(self, path: str) -> FileRecord | None:
        query = "SELECT * FROM specials WHERE path = ?"
        row = self.files.table.database.execute(query, (self.files.prefix + path,)).fetchone()
        return _special(path, *row[1:]) if row else None

    def empty_folders(self) -> Iterator[tuple[str, int]]:
        """Litter does not fill a folder, since it is kept apart from the content."""
        content = self.files.without_litter()
        for path, mtime_ns in self.folders():
            if _is_finders(path) or content.has_any_below(f"{path}/"):
                continue
            if all(_is_finders(below) for below, _ in self.folders(f"{path}/")):
                yield path, mtime_ns

    def wrapper(self, *, counting_folders: bool = True) -> str | None:
        """The one folder that everything but litter lies in."""
        folders = (f"{path}/" for path, _ in self.folders() if counting_folders and not names.is_litter(path))
        found = None
        for path in chain(self.files.without_litter(), folders, (file.path for file in self.special_files())):
            top, slash, _ = path.partition("/")
            if not slash or found not in (None, top):
                return None
            found = top
        return found


def _is_finders(folder: str) -> bool:
    return "__MACOSX" in folder.split("/")


def _row(number: int, file: PackageFile) -> tuple[object, ...]:
    path, place = file.path, file.place if file.place.isascii() else os.fsencode(file.place)
    return (
        *(number, path, file.size, file.mtime_ns, place, file.offset),
        *(file.digests.get("sha256"), _other_digests(file.digests)),
        *(file.hint, names.is_litter(path), None, "", None),
        *(names.describes_package(path), _loose(path)),
    )


def _special(path: str, *row: Any) -> FileRecord:
    mtime_ns, kind, target, since, leads_to, its_digest, original_path = row
    special = Special(kind, target, since, None if leads_to is None else Original(leads_to, its_digest))
    return special_file(path, mtime_ns, kind)._replace(special=special, original_path=original_path)


def _loose(path: str) -> str | None:
    return None if (loose := names.as_a_manifest_can_hold(path)) == path else loose


def _file(row: Any) -> PackageFile:
    number, path, size, mtime_ns, place, offset, digest, others, hint, is_litter, found, declared, checked = row
    place = place if isinstance(place, str) else os.fsdecode(place)
    taken = {"sha256": digest} if digest else {}
    if others:
        taken.update(pair.split("=") for pair in others.split())
    found, checked = found and _format(found), checked and Validation(*json.loads(checked))
    return PackageFile(path, size, mtime_ns, place, taken, hint, number, is_litter, found, declared, offset, checked)


def _other_digests(taken: Mapping[str, str]) -> str:
    return " ".join([f"{name}={value}" for name, value in taken.items() if name != "sha256"])


@lru_cache(maxsize=1024)
def _format_as_text(found: Format) -> str:
    return json.dumps(attrs.astuple(found))


@lru_cache(maxsize=1024)
def _format(text: str) -> Format:
    return Format(*json.loads(text))
