"""A restriction goes with the file or folder that it is on. What leaves a closed folder gets one of its own.

A SIP that brings files under the paths that they had before takes their restrictions back there.
"""

from collections.abc import Iterable
from itertools import chain

from attrs import evolve

from gumleaf.aip import salvage
from gumleaf.base.clock import now
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.base.streams import sha256
from gumleaf.ingest.plan.model import Edited, Plan
from gumleaf.model.curation import BY_COMMAND, FileRestrictions, Restriction, at_original_paths
from gumleaf.model.files import FileRecord
from gumleaf.model.moves import Moves
from gumleaf.model.names import folders_above, nfc


def after(known: Spool[Restriction], edit: Edited, version: int) -> Spool[Restriction]:
    """The edit builds on `version`. Its commit then adds the digests of all that lies at these paths."""
    moved = _at_their_new_paths(known, edit)
    # One that was lifted where the file now lies was lifted for something else.
    in_force = DiskDict((one.id, None) for one in moved if not one.is_lifted)
    seen: DiskDict[None] = DiskDict()
    found = (one for one in chain(moved, split_off(known, edit, version)) if not (one.is_lifted and one.id in in_force))
    return Spool(one for one in found if seen.add(f"{one.id} {one.sha256}", None))


def coming_back(known: Spool[Restriction], plan: Plan) -> Spool[Restriction]:
    """For a SIP's new version. Only those at whose original paths it has anything."""
    standing = Spool(one for one in known if one.path and not one.is_over(now().date()))
    if not (standing and plan.stored and plan.type == "migration" and not plan.edit):
        return Spool()
    if not plan.stored.is_edited(plan.stored.head):
        return Spool()
    sent, before = plan.sip.content, salvage.files(plan.reader, plan.stored.head)
    has = DiskDict((nfc(one), None) for path in sent for one in (path, *folders_above(path)))

    def is_as_arranged(file: FileRecord) -> bool:
        return file.role == "content" and (there := sent.get(file.path)) is not None and there.sha256 == file.sha256

    others = Spool(file._replace(original_path="") if is_as_arranged(file) else file for file in before)
    return Spool(one for one in at_original_paths(standing, others) if nfc(one.path) in has)


def _at_their_new_paths(known: Spool[Restriction], edit: Edited) -> Spool[Restriction]:
    standing, left = _standing(known), DiskDict[None]()
    for was, file in edit.moved if standing else ():
        for one in (one for one in standing.at(was.path) if _is_left(one, file.path, edit.moves)):
            left.add(f"{one.id} {file.sha256}", None)  # So that it opens once its own restriction is lifted.
    staying = (evolve(one, sha256="") if f"{one.id} {one.sha256}" in left else one for one in known)
    return Spool(evolve(one, path=edit.moves.of(one.path) or one.path) for one in staying)


def split_off(known: Spool[Restriction], edit: Edited, version: int) -> Spool[Restriction]:
    """They keep their date, so a pass opens what it has opened. Each has a key that no earlier lift can have had."""

    def its_own(one: Restriction, path: str) -> Restriction:
        key = sha256([f"{one.id} {version} {path}".encode()])[:32]
        return evolve(one, key=f"{BY_COMMAND}moved-{key}", path=path, sha256="")

    standing, moves = _standing(known), edit.moves
    found = Spool(
        its_own(one, new) for old, new in moves.pairs for one in standing.at(old) if _is_left(one, new, moves)
    )
    if edit.special_files:  # A link is closed with all that it names, and may name that by its former path.
        before, now_closed = _not_over(known), _not_over(chain(_at_their_new_paths(known, edit), found))
        for was, link in edit.special_files:
            terms = set(map(_terms, now_closed.of(link)))
            found.extend(its_own(one, link.path) for one in before.of(was) if _terms(one) not in terms)
    return found


def _terms(restriction: Restriction) -> Restriction:
    return evolve(restriction, key="", path="", sha256="")


def _not_over(known: Iterable[Restriction]) -> FileRestrictions:
    return FileRestrictions(one for one in known if not one.is_over(now().date()))


def _standing(known: Spool[Restriction]) -> FileRestrictions:
    return _not_over(one for one in known if one.is_of_a_folder)


def _is_left(restriction: Restriction, path: str, moves: Moves) -> bool:
    return not nfc(path).startswith(nfc(moves.of(restriction.path) or restriction.path))
