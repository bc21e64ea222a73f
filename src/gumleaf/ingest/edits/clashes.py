"""What an edit comes to when the asset has changed since the revision that its maker saw.

Changes to different fields and files merge. Where both have changed the same one, a person must choose.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import chain, takewhile

from gumleaf.aip.history import Commit
from gumleaf.aip.reader import Reader
from gumleaf.aip.relinking import relinked
from gumleaf.base.problems import Code, Damage, Problem, first_of
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.base.text import size
from gumleaf.ingest.edits.merging import is_within, paths_to_remove
from gumleaf.metadata.description import Whole, of_files, the_whole
from gumleaf.metadata.file_descriptions import differing
from gumleaf.metadata.mets import Mets
from gumleaf.model import names
from gumleaf.model.edits import Edit, Revision
from gumleaf.model.fields import Fields
from gumleaf.model.files import FileRecord
from gumleaf.model.moves import Moves
from gumleaf.model.names import with_folders
from gumleaf.preservation import archivematica
from gumleaf.sip.files import PackageFile, Tree

_QUOTED = 1000


def description_of(reader: Reader, commit: Commit) -> Mets:
    """With all that the catalogue showed of that revision."""
    document = relinked(reader.mets(commit), reader, commit)
    return archivematica.completed(reader, commit, reader.record(commit), document)[1]


class Since:
    """Of a revision that is unknown or damaged nothing counts as seen, so whatever the edit overwrites is a clash."""

    def __init__(self, reader: Reader, of: Revision) -> None:
        self._reader, self._of, self._head = reader, of, reader.history.head
        self._seen, self._is_current = reader.history.select(*of), reader.history.is_current(*of)

    def changed_by_the_maker(self, fields: Fields) -> Fields:
        """A field that is sent back as it was seen asks for nothing, and so cannot undo another's change."""
        if self._is_current or not fields or self._described_then is None:
            return fields
        return self._described_then.changes(fields)

    def changed_for(self, path: str, fields: Fields) -> Fields:
        """The same for a file or a folder."""
        return fields if self._is_current or not self._seen else differing(self._of_files_then.get(path, {}), fields)

    def files_then(self) -> Iterable[FileRecord]:
        """Nothing where they are the latest."""
        return () if self._seen and self._seen.version == self._head.version else self._files_then

    def clashes(
        self, fields: Fields, edit: Edit, sent: Tree, moves: Moves, described: Mapping[str, tuple[Fields, Fields]]
    ) -> tuple[Problem, ...]:
        """The first names the latest revision, so that accepting them answers for no later one."""
        each = self._of_fields(fields), self._of_files(edit, sent, moves, described), self._of_their_fields(described)
        if self._is_current or not (found := first_of(chain(*each))):
            return ()
        message = (
            f"This edit is of version {self._of.version}, revision {self._of.revision}, and clashes with the latest, "
            f"version {self._head.version}, revision {self._head.revision}. Accepting it overwrites what follows."
        )
        return Problem(Code.EDIT_STALE, "", message), *found

    def _of_fields(self, fields: Fields) -> Iterator[Problem]:
        if not fields:
            return
        then, latest = self._described_then, the_whole(description_of(self._reader, self._head))
        for name, values in latest.changes(fields).items():
            if latest.identity(name) != (then.identity(name) if then else []):
                yield _field_clash("", name, then.shown(name) if then else None, latest.shown(name), values)

    def _of_their_fields(self, described: Mapping[str, tuple[Fields, Fields]]) -> Iterator[Problem]:
        for path, (latest, wanted) in described.items():
            then = self._of_files_then.get(path, {})
            for name in (name for name in wanted if latest[name] != then.get(name, [])):
                yield _field_clash(path, name, then.get(name, []), latest[name], wanted[name])

    def _of_files(self, edit: Edit, sent: Tree, moves: Moves, described: Iterable[str]) -> Iterator[Problem]:
        if not (edit.changes_files or edit.described) or (self._seen and self._seen.version == self._head.version):
            return
        listing, arriving = self._reader.files(self._head), sent.files.without_litter()
        then, latest = _by_path(self._files_then), _by_path(listing)
        for path, file in arriving.pairs():
            was, now_is = then.get(names.nfc(path)), latest.get(names.nfc(path))
            if _digest(now_is) not in (_digest(was), file.sha256):
                yield _file_clash(now_is.path if now_is else path, was, now_is, f"brings {_described(file)}")
        doomed = set(paths_to_remove(edit, listing).values())
        subjects = {names.nfc(path.rstrip("/")) for path in described}
        unfamiliar = {names.nfc(path[:-1]) for path in described if path.endswith("/") and not edit.changes_files}
        for path, now_is in latest.pairs() if doomed or moves or subjects else ():
            if _digest(now_is) == _digest(was := then.get(path)):
                unfamiliar.difference_update(with_folders(path) if unfamiliar else ())
            elif to := moves.of(now_is.path):
                yield _file_clash(now_is.path, was, now_is, f"moves it to {to}")
            elif is_within(path, doomed) and not arriving.find(path):
                yield _file_clash(now_is.path, was, now_is, "removes it")
            elif path in subjects and not arriving.find(path):
                yield _file_clash(now_is.path, was, now_is, "describes it")
        for path in sorted(unfamiliar):
            yield Problem(
                Code.EDIT_STALE, f"{path}/", "This folder has none of the files that it had. The edit describes it."
            )

    @cached_property
    def _of_files_then(self) -> Mapping[str, Fields]:
        with suppress(Damage):
            return DiskDict(of_files(description_of(self._reader, self._seen))) if self._seen else {}
        return {}

    @cached_property
    def _described_then(self) -> Whole | None:
        with suppress(Damage):
            return the_whole(description_of(self._reader, self._seen)) if self._seen else None
        return None

    @cached_property
    def _files_then(self) -> Spool[FileRecord]:
        with suppress(Damage):
            return self._reader.files(self._seen) if self._seen else Spool()
        return Spool()


def _by_path(files: Iterable[FileRecord]) -> DiskDict[FileRecord]:
    return DiskDict((names.nfc(file.path), file) for file in files if file.role == "content")


def _digest(file: FileRecord | None) -> str:
    return file.sha256 if file else ""


def _described(file: FileRecord | PackageFile) -> str:
    return f"{size(file.size)} with the SHA-256 {file.sha256[:12]}…"


def _field_clash(path: str, name: str, then: list[str] | None, latest: list[str], values: list[str]) -> Problem:
    was, now_is, wanted = _quoted(then or [], latest, values)
    seen = "" if then is None else f"was {was}, and "
    return Problem(Code.EDIT_STALE, path, f"The field {name} {seen}is now {now_is}. The edit has {wanted}.")


def _file_clash(path: str, was: FileRecord | None, now_is: FileRecord | None, wanted: str) -> Problem:
    change = f"{'replaced' if was else 'added'} since, and is {_described(now_is)}" if now_is else "removed since"
    return Problem(Code.EDIT_STALE, path, f"This file has been {change}. The edit {wanted}.")


def _quoted(*fields: list[str]) -> Iterator[str]:
    """Long texts are shown from just before the place where the last two differ."""
    texts = ["”, “".join(values) for values in fields]
    alike = sum(1 for _ in takewhile(bool, map(str.__eq__, *texts[-2:])))
    start = max(alike - _QUOTED // 10, 0) if max(map(len, texts)) > _QUOTED else 0
    for text in texts:
        yield f"“{'…' * bool(start)}{text[start:][:_QUOTED]}{'…' * (len(text) > start + _QUOTED)}”" if text else "empty"
