"""The links and omitted entries of an edited version, and the names that would clash once it is delivered."""

from collections.abc import Iterable, Iterator
from itertools import chain

from gumleaf.base.problems import Code, ContentError, Problem
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.model import names
from gumleaf.model.files import FileRecord
from gumleaf.sip.files import Files, Tree


def hand_on(staying: Iterable[FileRecord], sent: Tree, whole: Tree, new: Files) -> None:
    """Adds them to the `whole` version and to what is `new`, whose bag lists them all.

    A file or a link that is sent takes the place of a special file. It never takes that of a stored file.
    """
    kept = DiskDict[FileRecord]()
    for file in staying:
        if file.path not in new and not kept.add(file.path, file):
            raise ContentError([_taken(file.path)])
    for file in sent.special_files():
        if _what_it_is(file) != _what_it_is(kept.get(file.path)):
            kept[file.path] = file
    for _, file in kept.pairs():
        if file.role == "link" or not whole.has_folder(file.path):  # An unreadable folder has been sent after all.
            whole.files.table.add_special(file)
            new.table.add_special(file)
    if problems := Spool(map(_taken, _clashes(whole))):
        raise ContentError(problems)


def differ(before: Iterable[FileRecord], whole: Tree) -> bool:
    return Spool(_what_it_is(file) for file in before if file.special) != Spool(map(_what_it_is, whole.special_files()))


def _what_it_is(file: FileRecord | None) -> tuple[str, str, str] | None:
    return (file.path, file.special.kind, file.special.target) if file and file.special else None


def _clashes(whole: Tree) -> Iterator[str]:
    """By their bytes, since the two twins of a Unicode form give one name a second spelling."""
    specials = Spool(file.path for file in whole.special_files())
    if not (specials or whole.files.table.respelt):
        return
    files, forms = DiskDict[None](), DiskDict[None]()
    for path in chain(whole.files, specials):
        if not (files.add(names.raw(path), None) and forms.add(names.nfc(path), None)):
            yield path
    folders: DiskDict[None] = DiskDict()
    above = (path.rpartition("/")[0] for path in chain(whole.files, specials))
    for folder in chain.from_iterable(map(names.with_folders, chain(above, (path for path, _ in whole.folders())))):
        if folders.add(folder, None) and names.raw(folder) in files:
            yield folder


def _taken(path: str) -> Problem:
    message = "A file, a folder or a link has this name already. Remove the one that is there, or choose another path."
    return Problem(Code.REPEATED_NAME, path, message)
