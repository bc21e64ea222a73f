"""What lies inside stored files. Its names are content, so whoever may search a file's text may list them."""

import json
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, literal, select

from gumleaf.base.problems import Code, Problem, Restricted, unknown
from gumleaf.catalogue import lookup, paging, texts
from gumleaf.catalogue.database import Catalogue
from gumleaf.catalogue.scope import Scope
from gumleaf.catalogue.tables import assets, files, members, read_texts
from gumleaf.model.actions import Action
from gumleaf.model.members import Member
from gumleaf.model.results import LongTable, Table

MAX_IN_A_THREAD = 200
_COLUMNS = [
    members.c.digest.label("sha256"),
    *(members.c[name] for name in Member.__annotations__ if name not in ("path", "sha256")),
]
_CLOSED = "What lies in this file is closed with it."


class Holder(NamedTuple):
    """A stored file that someone may look into."""

    asset_id: str
    version: int
    path: str
    sha256: str
    note: str
    """What of it has not been read."""

    @property
    def rows(self) -> Select[Any]:
        own = members.c.asset_id == self.asset_id, members.c.sha256 == self.sha256
        return select(literal(self.path).label("path"), *_COLUMNS).where(*own)


class Step(NamedTuple):
    """On the way from a stored file down to a member."""

    address: list[Any]
    member: Member


def holder(connection: Connection, scope: Scope, either_id: str, version: int | None, path: str) -> Holder:
    asset = lookup.asset(connection, scope, either_id, version)
    warning = select(read_texts.c.warning).where(texts.ITS_READING, texts.HAS_ENDED).correlate(files).scalar_subquery()
    query = select(files.c.sha256, files.c.size, warning, scope.where(Action.SEARCH_TEXT).label("is_open"))
    own = files.c.asset_id == asset.asset_id, files.c.version == asset.version, assets.c.asset_id == files.c.asset_id
    if not (row := connection.execute(query.where(*own, files.c.path == path, scope.where(Action.SEE_FILE))).first()):
        raise unknown(f"Version {asset.version} has no such file.", path)
    sha256, size, note, is_open = row
    if not is_open:
        raise Restricted([Problem(Code.RESTRICTED, path, _CLOSED)])
    note = "No examination has looked inside this file yet." if note is None and size else note and f"{note}."
    return Holder(asset.asset_id, asset.version, path, sha256, note or "")


def listed(
    catalogue: Catalogue, file: Holder, within: str | None, limit: int | None, offset: int
) -> Table[Member] | LongTable[Member]:
    """All, or those that lie directly `within` one member. An empty name stands for the file."""
    query = file.rows.where(members.c.position > 0)
    if within is not None:
        with catalogue.reading() as connection:
            query = query.where(members.c.parent == (_row(connection, file, within).position if within else 0))
    total = paging.count(catalogue, query)
    found = paging.page(catalogue, query, [members.c.position], _as_member, total=total, limit=limit, offset=offset)
    found.notes = [file.note] if file.note else []
    return found


def way_to(connection: Connection, file: Holder, member: str) -> list[Step]:
    rows = [_row(connection, file, member)]
    while rows[0].parent > 0:
        rows.insert(0, connection.execute(_with_places(file).where(members.c.position == rows[0].parent)).one())
    return [Step(json.loads(row.address), _as_member(row)) for row in rows]


def thread_of(connection: Connection, scope: Scope, file: Holder, member: str) -> list[Member]:
    """The messages of that version, in whichever file, that answer it or are answered by it. The oldest come first."""
    row = _row(connection, file, member)
    query = select(files.c.path, *_COLUMNS, members.c.message_id, members.c.thread)
    query = query.where(members.c.asset_id == file.asset_id, assets.c.asset_id == files.c.asset_id)
    query = query.where(files.c.asset_id == members.c.asset_id, files.c.sha256 == members.c.sha256)
    query = query.where(files.c.version == file.version, scope.where(Action.SEARCH_TEXT)).limit(MAX_IN_A_THREAD)
    asked, wanted, found = set[str](), {row.message_id, row.thread} - {""}, dict[tuple[str, str], Member]()
    while wanted and len(found) < MAX_IN_A_THREAD:  # Some programs name only the message that is answered.
        linked = (query.where(column.in_(wanted)) for column in (members.c.message_id, members.c.thread))
        rows = [row for one in linked for row in connection.execute(one)]
        found |= {(row.path, row.member): _as_member(row) for row in rows}
        asked |= wanted
        wanted = {one for row in rows for one in (row.message_id, row.thread) if one} - asked
    return sorted(found.values(), key=lambda one: (one.dated is None, one.dated, one.path))[:MAX_IN_A_THREAD]


def _with_places(file: Holder) -> Select[Any]:
    return file.rows.add_columns(
        *(members.c[name] for name in ("position", "parent", "address", "message_id", "thread"))
    )


def _row(connection: Connection, file: Holder, member: str) -> Any:
    if row := connection.execute(_with_places(file).where(members.c.member == member)).first():
        return row
    raise unknown(f"It has no member {member}. {file.note}".strip(), file.path)


def _as_member(row: Any) -> Member:
    return Member(**{name: getattr(row, name) for name in Member.__annotations__})
