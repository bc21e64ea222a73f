"""The files of an edited version: those that stay, and those that come."""

from collections.abc import Iterable, Iterator
from itertools import chain

from attrs import frozen

from gumleaf.aip import findings
from gumleaf.aip.reader import Reader
from gumleaf.base.problems import Code, ContentError, Damage, Problem
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.ingest.edits import special_files
from gumleaf.metadata.file_edits import FileChanges
from gumleaf.model import names
from gumleaf.model.edits import Edit
from gumleaf.model.files import FileRecord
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


def merged(reader: Reader, edit: Edit, sent: Tree, seen: Iterable[FileRecord]) -> Merged:
    """`seen` has the files of the version that the edit was made of. What it is to remove may have gone meanwhile."""
    head, content = reader.history.head, sent.files.without_litter()
    listing = Spool(file for file in findings.current_files(reader) if file.role not in ("mets", "provenance"))
    found = paths_to_remove(edit, listing)
    known = found | paths_to_remove(edit, seen)
    if unknown := [given for given in edit.remove if given not in known]:
        message = f"Version {head.version} has no such file or folder. `gumleaf show` lists its files."
        raise ContentError(Problem(Code.FILE_MISSING, given, message) for given in unknown)
    doomed = set(found.values())
    kept: Spool[FileRecord] = Spool()
    stored, removed, replaced, same = DiskDict[str](), DiskDict[None](), DiskDict[PackageFile](), DiskDict[None]()
    for file in (file for file in listing if file.role == "content"):
        stored[names.nfc(file.path)] = file.path
        path, arrival = content.find(file.path) or ("", None)
        if arrival and path == file.path and arrival.sha256 == file.sha256 and _is_sound(reader, file):
            same.add(path, None)
            # A copy that comes out the same has still been compared afresh.
            kept.append(head.handed_on(file)._replace(derived_from=edit.derivations.get(path, file.derived_from)))
        elif arrival and path == file.path:
            replaced[path] = arrival
        elif arrival or is_within(file.path, doomed):  # Two spellings of one name cannot both stay.
            removed.add(file.path, None)
        else:
            kept.append(head.handed_on(file))
    new = Tree.of(file for path, file in content.pairs() if path not in same).files
    stand_ins = (PackageFile(file.path, file.size, file.mtime_ns, "", dict(file.digests)) for file in kept)
    whole = Tree.of(chain(stand_ins, (file for _, file in new.pairs())))
    before = Spool((file.path, file.mtime_ns) for file in listing if file.role == "folder")
    for path, mtime_ns in chain(sent.empty_folders(), (one for one in before if not is_within(one[0], doomed))):
        whole.files.table.add_folder(path, mtime_ns)
    if problems := Spool(_clashes(whole, new, kept)):
        raise ContentError(problems)
    specials = (file for file in listing if file.special and not is_within(file.path, doomed))
    special_files.hand_on(specials, sent, whole, new)
    folders = Spool(_empty_folders(whole))
    added = Spool((path, file) for path, file in new.pairs() if path not in replaced)
    changes = Changes(len(added), len(replaced), len(removed))
    differs = changes != Changes() or Spool(path for path, _ in folders) != Spool(path for path, _ in before)
    differs = differs or special_files.differ(listing, whole)
    for_mets = FileChanges(lambda path: stored.get(names.nfc(path)), removed, replaced, added)
    return Merged(kept, new, whole.files, folders, changes, for_mets, differs or bool(edit.derivations))


def paths_to_remove(edit: Edit, listing: Iterable[FileRecord]) -> dict[str, str]:
    """By the way each was given, those of them that the listing has."""
    spellings = {given: names.meant_by(names.nfc(given)) for given in edit.remove}
    wanted = set(chain(*spellings.values()))
    listed = (file for file in listing if file.role not in ("mets", "provenance"))
    present = {path for file in listed for path in _with_folders(names.nfc(file.path)) if path in wanted}
    found = {given: next((path for path in paths if path in present), None) for given, paths in spellings.items()}
    return {given: path for given, path in found.items() if path}


def _with_folders(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition("/")[0]


def is_within(path: str, paths: set[str]) -> bool:
    return bool(paths) and not paths.isdisjoint(_with_folders(names.nfc(path)))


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


def _clashes(whole: Tree, new: Files, kept: Iterable[FileRecord]) -> Iterator[Problem]:
    message = "This would be both a file and a folder. Remove the one that is there, or choose another path."
    folders = chain((path.rpartition("/")[0] for path in new), (path for path, _ in whole.folders()))
    seen: DiskDict[None] = DiskDict()
    for path in chain.from_iterable(map(_with_folders, folders)):
        if seen.add(path, None) and path in whole.files:
            yield Problem(Code.REPEATED_NAME, path, message)
    for path in new:
        if path not in seen and whole.files.has_any_below(f"{path}/"):
            yield Problem(Code.REPEATED_NAME, path, message)
    for file in kept:
        if (stand_in := file.stored_as.removeprefix("data/content/")) != file.path and stand_in in new:
            yield Problem(Code.REPEATED_NAME, stand_in, "Another file is stored under this name. Choose another.")
