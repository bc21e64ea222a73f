"""What the moves of an edit mean in a stored version. A move replaces nothing, and merges no folders."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import chain

from gumleaf.base.problems import Code, ContentError, Problem, rejection
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.model import names
from gumleaf.model.edits import Edit
from gumleaf.model.files import FileRecord
from gumleaf.model.moves import Moves, places_among
from gumleaf.model.names import with_folders


def require_all(given: Iterable[str], found: Iterable[str], version: int) -> None:
    if unknown := sorted(set(given).difference(found)):
        message = f"Version {version} has no such file or folder. `gumleaf show` lists its files."
        raise ContentError(Problem(Code.FILE_MISSING, one, message) for one in unknown)


def destination(old: str, given: str, max_depth: int, spelt_out: Container[str]) -> str:
    """One that is empty or ends in a slash is the folder to put it into. A stored folder keeps its spelling."""
    path = names.checked(names.raw(given), max_depth)
    if folder := next((one for one in with_folders(names.tidy(given)) if one in spelt_out), None):
        path = "/".join([folder, *path.split("/")[folder.count("/") + 1 :]])
    if not path or given.endswith("/"):
        path = f"{path}/{names.basename(old.rstrip('/'))}".lstrip("/")
    return path + "/" * old.endswith("/")


def moves_in(
    edit: Edit, listing: Spool[FileRecord], seen: Iterable[FileRecord], removed: set[str], version: int, max_depth: int
) -> Moves:
    """`seen` has the files of the version that the edit was made of. Someone may have made the same move since."""
    found = places_among(edit.move, listing)
    typed = (one for given in edit.move.values() for one in with_folders(names.tidy(given)) if names.has_escapes(one))
    spelt_out = places_among(typed, listing)

    def new_path(given: str, old: str) -> str:
        return destination(old, edit.move[given], max_depth, spelt_out)

    gone = places_among(edit.move.keys() - found.keys(), seen)
    require_all(edit.move, chain(found, _made_already(gone, new_path, listing, seen)), version)
    wanted: dict[str, str] = {}
    for given, old in found.items():
        new = new_path(given, old)
        if old in wanted or names.nfc(old.rstrip("/")) in removed:
            raise rejection(Code.REPEATED_NAME, "The edit moves or removes this twice. Name it once.", old)
        if names.nfc(new).startswith(names.nfc(f"{old.rstrip('/')}/")) and names.nfc(new) != names.nfc(old):
            raise rejection(Code.UNSAFE_PATH, f"This cannot be moved into itself, as {new}.", old)
        wanted[old] = new
    wanted = _in_existing_folders(wanted, listing)
    moves = Moves(dict.fromkeys(removed) | {old: new if new != old else None for old, new in wanted.items()})
    if problems := Spool(_obstacles(moves, listing, removed, max_depth)):
        raise ContentError(problems)
    return moves


def _made_already(
    gone: dict[str, str], new_path: Callable[[str, str], str], listing: Spool[FileRecord], seen: Iterable[FileRecord]
) -> Iterator[str]:
    if not gone:
        return
    moves = Moves({old: new_path(given, old) for given, old in gone.items()})
    latest = DiskDict((names.nfc(file.path), file.sha256) for file in listing if file.role != "folder")
    elsewhere: set[str] = set()
    for file in (file for file in seen if file.role == "content" or file.special):
        if (path := moves.of(file.path)) and latest.get(names.nfc(path)) != file.sha256:
            elsewhere.update(gone_path for one in with_folders(file.path) for gone_path in (one, f"{one}/"))
    yield from (given for given, old in gone.items() if old not in elsewhere)


def _in_existing_folders(wanted: dict[str, str], listing: Iterable[FileRecord]) -> dict[str, str]:
    """A folder may be stored in another Unicode form than was typed, and must not come to be there twice."""
    above = {one for new in wanted.values() for one in with_folders(new.rstrip("/").rpartition("/")[0])}
    found = places_among((one for one in above if not one.isascii()), listing).items()
    spelling = Moves({typed: stored for typed, stored in found if names.nfc(f"{typed}/") == names.nfc(stored)})
    return {old: spelling.of(new) or new for old, new in wanted.items()}


def _obstacles(moves: Moves, listing: Iterable[FileRecord], removed: set[str], max_depth: int) -> Iterator[Problem]:
    message = "Something else has this path. Choose another. `--move` goes into a folder whose path ends in a slash."
    twice = "Two things would be moved to this path. Choose another for one of them."
    counts = Counter(names.nfc(new.rstrip("/")) for _, new in moves.pairs)
    if repeated := [path for path, number in counts.items() if number > 1]:
        yield from (Problem(Code.REPEATED_NAME, path, twice) for path in repeated)
        return
    wanted = set(counts)
    arriving: DiskDict[None] = DiskDict()
    for file in listing if moves else ():
        if to := moves.of(file.path):
            names.checked(names.raw(to), max_depth)
            if not arriving.add(names.nfc(to), None):
                yield Problem(Code.REPEATED_NAME, to, twice)
        elif removed.isdisjoint(places := set(with_folders(names.nfc(file.path)))):
            for path in wanted & places:
                wanted.remove(path)
                yield Problem(Code.REPEATED_NAME, path, message)
