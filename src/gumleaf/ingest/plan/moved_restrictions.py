"""A restriction goes with the file or folder that it is on. What leaves a closed folder gets one of its own."""

from collections.abc import Iterator
from itertools import chain

from attrs import evolve

from gumleaf.base.clock import now
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.base.streams import sha256
from gumleaf.ingest.plan.sip_type import Edited
from gumleaf.model.curation import BY_COMMAND, FileRestrictions, Restriction
from gumleaf.model.moves import Moves
from gumleaf.model.names import nfc


def after(known: Spool[Restriction], edit: Edited, version: int) -> Spool[Restriction]:
    """The edit builds on `version`. Its commit then adds the digests of all that lies at these paths."""
    standing, left = _standing(known), DiskDict[None]()
    for was, file in edit.moved if standing else ():
        for one in (one for one in standing.at(was.path) if _is_left(one, file.path, edit.moves)):
            left.add(f"{one.id} {file.sha256}", None)  # So that it opens once its own restriction is lifted.
    staying = (evolve(one, sha256="") if f"{one.id} {one.sha256}" in left else one for one in known)
    moved = Spool(evolve(one, path=edit.moves.of(one.path) or one.path) for one in staying)
    # One that was lifted where the file now lies was lifted for something else.
    in_force = DiskDict((one.id, None) for one in moved if not one.is_lifted)
    seen: DiskDict[None] = DiskDict()
    found = (one for one in chain(moved, split_off(known, edit, version)) if not (one.is_lifted and one.id in in_force))
    return Spool(one for one in found if seen.add(f"{one.id} {one.sha256}", None))


def split_off(known: Spool[Restriction], edit: Edited, version: int) -> Iterator[Restriction]:
    """They keep their date, so a pass opens what it has opened. Each has a key that no earlier lift can have had."""
    standing = _standing(known)
    for old, new in edit.moves.pairs:
        for one in (one for one in standing.at(old) if _is_left(one, new, edit.moves)):
            key = sha256([f"{one.id} {version} {new}".encode()])[:32]
            yield evolve(one, key=f"{BY_COMMAND}moved-{key}", path=new, sha256="")


def _standing(known: Spool[Restriction]) -> FileRestrictions:
    return FileRestrictions(one for one in known if one.is_of_a_folder and not one.is_over(now().date()))


def _is_left(restriction: Restriction, path: str, moves: Moves) -> bool:
    return not nfc(path).startswith(nfc(moves.of(restriction.path) or restriction.path))
