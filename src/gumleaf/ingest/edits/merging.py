"""The files of an edited version: those that stay, and those that come."""

from collections.abc import Iterable, Iterator
from itertools import chain

from attrs import frozen

from gumleaf.aip import findings
from gumleaf.aip.reader import Reader
from gumleaf.base.problems import Code, ContentError, Damage, Problem, rejection
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.ingest.edits import moving, special_files
from gumleaf.metadata.file_edits import FileChanges
from gumleaf.model import names, symlinks
from gumleaf.model.edits import Edit
from gumleaf.model.files import FileRecord
from gumleaf.model.moves import Moves, places_among
from gumleaf.model.names import with_folders
from gumleaf.model.results import Changes
from gumleaf.sip.files import Files, PackageFile, Tree


@frozen(repr=False)
class Merged:
    kept: Spool[FileRecord]
    new: Files
    whole: Files
    """Both. Those that are kept have no bytes to read."""
    empty_folders: Spool[tuple[str, int]]
    changes: Changes
    for_mets: FileChanges
    differs: bool
    moves: Moves
    moved: Spool[tuple[FileRecord, FileRecord]]
    """Each as it was, and as it is now."""
    special_files: Spool[tuple[FileRecord, FileRecord]]
    """The same for all links and omitted entries, if anything moves."""


def merged(reader: Reader, edit: Edit, sent: Tree, seen: Iterable[FileRecord], max_depth: int) -> Merged:
    """`seen` has the files of the version that the edit was made of. What it is to remove may have gone meanwhile."""
    head, content = reader.history.head, sent.files.without_litter()
    listing = Spool(file for file in findings.current_files(reader) if file.role not in ("mets", "provenance"))
    found = paths_to_remove(edit, listing)
    moving.require_all(edit.remove, found | paths_to_remove(edit, seen), head.version)
    doomed = set(found.values())
    moves = moving.moves_in(edit, listing, seen, doomed, head.version, max_depth) if edit.move else Moves()
    moved: Spool[tuple[FileRecord, FileRecord]] = Spool()
    kept: Spool[FileRecord] = Spool()
    stored, removed, replaced, same = DiskDict[str](), DiskDict[None](), DiskDict[PackageFile](), DiskDict[None]()
    spellings = DiskDict((names.nfc(one), None) for path in content for one in (path, names.raw(path)))
    for file in (file for file in listing if file.role == "content"):
        stored[composed := names.nfc(file.path)] = file.path
        path, arrival = (content.find(file.path) if composed in spellings else None) or ("", None)
        if moves.of(file.path):
            kept.append(there := moves.applied_to(head.handed_on(file)))
            moved.append((file, there))
        elif arrival and path == file.path and arrival.sha256 == file.sha256 and _is_sound(reader, file):
            same.add(path, None)
            # A copy that comes out the same has still been compared afresh.
            there = moves.applied_to(head.handed_on(file))
            kept.append(there._replace(derived_from=edit.derivations.get(path, there.derived_from)))
        elif arrival and path == file.path:
            replaced[path] = arrival
        elif arrival or is_within(file.path, doomed):  # Two spellings of one name cannot both stay.
            removed.add(file.path, None)
        else:
            kept.append(moves.applied_to(head.handed_on(file)))
    arrived = (moves.of(file.path) for file in (listing if moves else ()) if file.role != "folder")
    for path in (path for path in arrived if path and (content.find(path) or sent.special_file(path))):
        raise rejection(Code.REPEATED_NAME, "One file would be moved to this path, and another added there.", path)
    new = Tree.of(file for path, file in content.pairs() if path not in same).files
    stand_ins = (PackageFile(file.path, file.size, file.mtime_ns, "", dict(file.digests)) for file in kept)
    whole = Tree.of(chain(stand_ins, (file for _, file in new.pairs())))
    if moved:
        by_path = DiskDict((file.path, file) for file in kept)
        kept = Spool(filter(None, map(by_path.get, whole.files)))
    before = Spool((file.path, file.mtime_ns) for file in listing if file.role == "folder")
    staying = ((moves.of(path) or path, at) for path, at in before if moves.of(path) or not is_within(path, doomed))
    for path, mtime_ns in chain(sent.empty_folders(), staying):
        whole.files.table.add_folder(path, mtime_ns)
    if problems := Spool(_clashes(whole, Spool(chain(new, (there.path for _, there in moved))), new, kept)):
        raise ContentError(problems)
    specials = Spool(one for one in listing if one.special and (moves.of(one.path) or not is_within(one.path, doomed)))
    special_files.hand_on(map(moves.applied_to, specials), sent, whole, new)
    folders = Spool(_empty_folders(whole))
    added = Spool((path, file) for path, file in new.pairs() if path not in replaced)
    changes = Changes(len(added) + len(moved), len(replaced), len(removed) + len(moved))
    differs = changes != Changes() or Spool(path for path, _ in folders) != Spool(path for path, _ in before)
    differs = differs or special_files.differ(listing, whole) or bool(edit.derivations)
    links = Spool(_before_and_after(specials, kept, whole, moves) if moves and specials else ())
    new_paths = DiskDict((was.path, there.path) for was, there in moved)
    for_mets = FileChanges(lambda path: stored.get(names.nfc(path)), removed, replaced, added, new_paths)
    return Merged(kept, new, whole.files, folders, changes, for_mets, differs, moves, moved, links)


def _before_and_after(
    specials: Spool[FileRecord], kept: Spool[FileRecord], whole: Tree, moves: Moves
) -> Iterator[tuple[FileRecord, FileRecord]]:
    """A link says what it said, so a move may change where it leads."""
    listing = symlinks.with_their_ends(Spool(chain(kept, whole.special_files())))
    after = DiskDict((file.path, file) for file in listing if file.special)
    return ((was, file) for was in specials if (file := after.get(moves.of(was.path) or was.path)))


def paths_to_remove(edit: Edit, listing: Iterable[FileRecord]) -> dict[str, str]:
    """By the way each was given, those of them that the listing has."""
    return {given: names.nfc(path.rstrip("/")) for given, path in places_among(edit.remove, listing).items()}


def is_within(path: str, paths: set[str]) -> bool:
    return bool(paths) and not paths.isdisjoint(with_folders(names.nfc(path)))


def _is_sound(reader: Reader, file: FileRecord) -> bool:
    """The same bytes are stored afresh where damage has touched them."""
    try:
        if file.size:
            reader.fetch_file(reader.history.head, file, lambda _: None)
    except Damage:
        return False
    return True


def _empty_folders(whole: Tree) -> Iterator[tuple[str, int]]:
    for path, mtime_ns in whole.folders():
        if not whole.files.has_any_below(f"{path}/") and next(whole.folders(f"{path}/"), None) is None:
            yield path, mtime_ns


def _clashes(whole: Tree, arriving: Spool[str], new: Files, kept: Iterable[FileRecord]) -> Iterator[Problem]:
    message = "This would be both a file and a folder. Remove the one that is there, or choose another path."
    folders = chain((path.rpartition("/")[0] for path in arriving), (path for path, _ in whole.folders()))
    seen: DiskDict[None] = DiskDict()
    for path in chain.from_iterable(map(with_folders, folders)):
        if seen.add(path, None) and path in whole.files:
            yield Problem(Code.REPEATED_NAME, path, message)
    for path in arriving:
        if path not in seen and whole.files.has_any_below(f"{path}/"):
            yield Problem(Code.REPEATED_NAME, path, message)
    for file in kept:
        stand_in = file.stored_as.removeprefix("data/content/")
        if stand_in not in (file.path, file.original_path) and stand_in in new:
            yield Problem(Code.REPEATED_NAME, stand_in, "Another file is stored under this name. Choose another.")
