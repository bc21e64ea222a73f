"""What one person is told of the description of a file or a folder."""

from collections.abc import Iterable, Iterator, Sequence

from attrs import frozen
from sqlalchemy import Connection, func, select

from gumleaf.base.problems import unknown
from gumleaf.base.spill import Spool
from gumleaf.catalogue import descriptions, lookup, redaction, snippets
from gumleaf.catalogue.descriptions import Described
from gumleaf.catalogue.fields import keys_of
from gumleaf.catalogue.query import Term
from gumleaf.catalogue.scope import Scope
from gumleaf.catalogue.tables import assets, files
from gumleaf.model import names
from gumleaf.model.actions import Action
from gumleaf.model.edits import Revision
from gumleaf.model.fields import Fields
from gumleaf.model.results import Value


@frozen(kw_only=True)
class FileDescription(Value):
    path: str
    """That of a folder ends in a slash."""
    fields: Fields
    original_path: str | None
    """For staff: the path under which a file arrived, if it has been moved."""
    of: str
    """The latest revision, such as v2r3."""


def of(connection: Connection, scope: Scope, either_id: str, path: str) -> FileDescription:
    """In the latest version. What this person may not know of is as what never was."""
    asset = lookup.asset(connection, scope, either_id)
    query = select(files.c.path, files.c.original_path, assets.c.revision).where(
        files.c.asset_id == asset.asset_id, assets.c.asset_id == files.c.asset_id, files.c.version == asset.version
    )
    query, wanted = query.where(scope.where(Action.SEE_FILE)).limit(1), names.tidy(path)
    row = None if path.endswith("/") else connection.execute(query.where(files.c.path == wanted)).first()
    place = wanted if row else f"{wanted}/"
    row = row or connection.execute(query.where(func.substr(files.c.path, 1, len(place)) == place)).first()
    if row is None:
        raise unknown(f"Version {asset.version} has no such file or folder.", path)
    stated = Described(place, descriptions.at(connection, asset.asset_id, [place]).get(place, {}))
    return FileDescription(
        path=place,
        fields=next((one.fields for one in _as_seen(connection, scope, asset.asset_id, [stated])), {}),
        original_path=row.original_path if asset.has_history and place == row.path else None,
        of=str(Revision(asset.version, row.revision)),
    )


def around(connection: Connection, scope: Scope, asset_id: str, paths: Sequence[str]) -> list[Described]:
    """Of these files, which this person may see, and then of the folders that they lie in."""
    places = dict.fromkeys([*paths, *(folder for path in paths for folder in names.folders_above(path))])
    stated = descriptions.at(connection, asset_id, places)
    found = (Described(path, stated[path]) for path in places if path in stated)
    return [one for one in _as_seen(connection, scope, asset_id, found) if one.fields]


def having(connection: Connection, scope: Scope, asset_id: str, term: Term) -> Iterator[tuple[str, str]]:
    """The paths of the files and folders whose description has the term, each with a snippet."""
    if not descriptions.has_any(connection, asset_id):
        return
    if not lookup.allows(connection, scope, Action.SEE_PAPERWORK, asset_id):  # The index has them with all the METS.
        return
    has_it = descriptions.has_any_of(connection, term.needles)
    found = descriptions.of_seen_files(connection, asset_id, scope.where(Action.FIND_FILE), has_it)
    for one in _as_seen(connection, scope, asset_id, found):
        values = (value for name, some in one.fields.items() if term.key in (None, *keys_of(name)) for value in some)
        if value := next((value for value in values if snippets.has(value, term)), None):
            yield one.path, snippets.around(term, value.replace("\n", " "))


def _as_seen(connection: Connection, scope: Scope, asset_id: str, found: Iterable[Described]) -> Iterable[Described]:
    if not (found := Spool(one for one in found if one.fields)) or not redaction.applies(connection, scope, asset_id):
        return found
    return descriptions.without_names(found, Spool(redaction.concealed_paths(connection, asset_id)))
