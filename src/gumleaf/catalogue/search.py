"""Searches the index. Anything that a person types is a valid query, and both databases find the same."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, time
from functools import cache, lru_cache
from itertools import islice
from typing import Any, get_args

from attrs import Factory, frozen
from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Select,
    and_,
    bindparam,
    case,
    column,
    exists,
    false,
    func,
    literal,
    literal_column,
    or_,
    select,
    text,
    union,
)

from gumleaf.base.problems import UsageError
from gumleaf.base.text import count
from gumleaf.catalogue import collections, fields, lookup, paging, redaction, snippets, texts, words
from gumleaf.catalogue.conditions import IS_CURRENT, IS_HOLDING, contains_any
from gumleaf.catalogue.index import DESCRIBED, EARLIER, OF_A_PART, TEXT, WEIGHTS
from gumleaf.catalogue.query import AllOf, AnyOf, Dated, Node, Not, Query, Term, field_called, leaves
from gumleaf.catalogue.scope import Scope
from gumleaf.catalogue.tables import IS_OF_A_PART, assets, entries, files, periods
from gumleaf.catalogue.tables import fields as described
from gumleaf.model.actions import Action
from gumleaf.model.choices import require_one_of
from gumleaf.model.dates import Period
from gumleaf.model.fields import is_a_date
from gumleaf.model.results import Asset, Hit, Hits, VirusScan
from gumleaf.pronom import registry

_RANKED_TERMS = 32
_COUNTED = 3000
_MANY = 200
_MAX_NOTES = 5


@frozen
class Filters:
    field: str | None = None
    format: str | None = None
    since: date | None = None
    until: date | None = None
    virus_scan: VirusScan | None = None
    collection: str | None = None
    directly: bool = False
    """Only what lies in that collection itself."""
    creator: str | None = None
    subject: str | None = None
    years: tuple[int, int] | None = None
    of_collections: bool = False
    """Collections are found, in place of assets."""
    all_versions: bool = False


@frozen
class _Asker:
    connection: Connection
    scope: Scope
    all_versions: bool
    rough_counts: dict[Term | Dated, int] = Factory(dict)

    @property
    def sees_a_field(self) -> ColumnElement[bool]:
        return and_(self.scope.where(Action.FIND), redaction.is_a_seen_field(self.scope))

    def knows_a_field(self, key: str) -> bool:
        """Of an asset, or of a file or a folder."""
        if fields.is_known(self.connection, self.sees_a_field, key):
            return True
        rows = select(entries.c.id).join(assets, assets.c.asset_id == entries.c.asset_id)
        rows = rows.where(IS_OF_A_PART, entries.c.field == f"{OF_A_PART}{key}", self.scope.where(Action.FIND))
        return self.connection.scalar(rows.where(redaction.is_a_searched_row(self.scope)).limit(1)) is not None


@lru_cache(maxsize=256)
def asset_columns(scope: Scope) -> list[ColumnElement[Any]]:
    return [
        redaction.column(scope, name).label(name) if name in ("title", "files", "bytes") else assets.c[name]
        for name in Asset.__annotations__
    ]


def by_id(connection: Connection) -> ColumnElement[Any]:
    return assets.c.external_id.collate("C") if connection.dialect.name == "postgresql" else assets.c.external_id


@frozen
class Search:
    """A query, made ready to be run."""

    asker: _Asker
    asked: Query
    terms: list[Term]
    matching: Select[Any]
    searched: list[ColumnElement[bool]]
    """True of the assets that pass the filters, whoever may find them."""

    def ranked(self, limit: int | None, offset: int) -> tuple[Sequence[Any], int]:
        """Some of the rows, and how many there are."""
        paging.require_not_negative(limit, offset)
        connection, matching = self.asker.connection, self.matching
        counted = matching.add_columns(func.count().over().label("total")) if self.terms else matching
        in_order = counted.order_by(text("score DESC"), by_id(connection))
        rows = connection.execute(in_order.limit(limit).offset(offset)).all()
        if self.terms and rows:  # Ranking has gone through all that match, and so has counted them.
            return rows, rows[0].total
        if not offset and (limit is None or len(rows) < limit):
            return rows, len(rows)
        return rows, connection.scalar(select(func.count()).select_from(matching.subquery())) or 0

    def hits(self, rows: Sequence[Any], total: int) -> Hits:
        asker, root = self.asker, self.asked.root
        shown = _snippets(asker, {row.asset_id for row in rows}, self.terms)
        names = self.matching.selected_columns.keys()
        hits = (Hit(**{name: row._mapping[name] for name in names}, **shown[row.asset_id]) for row in rows)
        notes = list(islice(_notes(asker, self.asked, total, self.searched), _MAX_NOTES))
        if root and any(isinstance(leaf, Term) and leaf.field in (None, TEXT) for leaf in leaves(root)):
            where = asker.connection, asker.scope, self.searched
            notes += filter(None, [texts.note_on_what_is_unsearched(*where, all_versions=asker.all_versions)])
        if asker.all_versions and (unindexed := _with_an_unindexed_past(asker, self.searched)):
            notes.append(
                f"Earlier names and fields of {count(unindexed, 'asset')} were not searched. A rebuild indexes them."
            )
        return Hits(hits, total, notes)

    def has(self, term: Term) -> list[ColumnElement[bool]]:
        """True of the rows of the index that have it, and that this person searches."""
        return [*_is_named_by_the_index(self.asker, term), *_has(self.asker, term)]


def search(
    connection: Connection, scope: Scope, query: str, filters: Filters, limit: int | None = 20, offset: int = 0
) -> Hits:
    found = prepared(connection, scope, query, filters)
    return found.hits(*found.ranked(limit, offset))


def prepared(connection: Connection, scope: Scope, query: str, filters: Filters) -> Search:
    asker = _Asker(connection, scope, filters.all_versions)
    is_known = cache(asker.knows_a_field)
    field = field_called(filters.field, is_known) if filters.field else None
    if filters.field and not field:
        raise UsageError(_no_such_field(asker, filters.field))
    asked = Query(query, field, is_known)
    source: FromClause = assets
    score: ColumnElement[int] = literal(0)
    of_its_kind = assets.c.is_collection if filters.of_collections else collections.IS_ASSET
    conditions = [of_its_kind, *_conditions(scope, filters)]
    if filters.collection is not None:
        top = lookup.collection(connection, scope, filters.collection)
        conditions.append(
            collections.is_shown_in(connection, scope, top) if filters.directly else collections.is_within(top)
        )
    searched = list(conditions)
    conditions.append(scope.where(Action.FIND))
    terms: list[Term] = []
    if asked.root:
        wanted = dict.fromkeys(leaves(asked.root, wanted_only=True))
        terms = [leaf for leaf in wanted if isinstance(leaf, Term) and leaf.tokens][:_RANKED_TERMS]
        source, score, required = _plan(asker, asked.root, terms, among_few=filters.of_collections)
        conditions += required
    elif query.strip(" *"):
        conditions.append(false())
    matching = select(*asset_columns(scope), score.label("score")).select_from(source).where(*conditions)
    return Search(asker, asked, terms, matching, searched)


def _plan(
    asker: _Asker, root: Node, ranked: Sequence[Term], *, among_few: bool
) -> tuple[FromClause, ColumnElement[int], list[ColumnElement[bool]]]:
    """The index is asked for the rarest part only. The others are looked for in the assets that have that one."""
    source: FromClause = assets
    score: ColumnElement[int] = literal(0)
    parts: list[Node] = []
    if len(list(leaves(root))) > _RANKED_TERMS:  # A pasted page would make a query deeper than a database allows.
        conditions, first = [is_among(_one_by_one(asker, root, None))], None
    else:
        parts = list(root.parts) if isinstance(root, AllOf) else [root]
        conditions, first = [], None if among_few else _rarest(asker, parts)
    if isinstance(first, Term):
        found = _assets_with(asker, first).add_columns(func.max(_weight(asker, first)).label("weight"))
        weighed = found.group_by(entries.c.asset_id).subquery()
        source, score = weighed.join(assets, assets.c.asset_id == weighed.c.asset_id), weighed.c.weight
    elif first:
        candidates = [_assets_with(asker, leaf) for leaf in _ways_in(asker, first)]
        conditions.append(assets.c.asset_id.in_(union(*candidates)))
    for term in ranked:
        if term != first:
            of_asset = entries.c.asset_id == assets.c.asset_id, *_has(asker, term)
            best = select(func.max(_weight(asker, term))).where(*of_asset).correlate(assets).scalar_subquery()
            score = score + func.coalesce(best, 0)
    unchecked = (part for part in parts if part != first or not isinstance(part, Term | Dated))
    return source, score, [*conditions, *(_matches(asker, part) for part in unchecked)]


def _is_indexed(node: Node) -> bool:
    """What an asset lacks is in no index, and neither is a term without words."""
    if isinstance(node, Term):
        return bool(node.tokens)
    if isinstance(node, AllOf):
        return any(map(_is_indexed, node.parts))
    return all(map(_is_indexed, node.parts)) if isinstance(node, AnyOf) else not isinstance(node, Not)


def _rarest(asker: _Asker, parts: Sequence[Node]) -> Node | None:
    indexed = list(filter(_is_indexed, parts))
    if len(indexed) < 2:
        return next(iter(indexed), None)
    return min(indexed, key=lambda part: sum(_rough_count(asker, leaf) for leaf in _ways_in(asker, part)))


def _ways_in(asker: _Asker, node: Node | None) -> Iterator[Term | Dated]:
    """An asset that matches the node has at least one of these."""
    if isinstance(node, AllOf):
        yield from _ways_in(asker, _rarest(asker, node.parts))
    elif isinstance(node, AnyOf):
        for part in node.parts:
            yield from _ways_in(asker, part)
    elif isinstance(node, Term | Dated):
        yield node


def _assets_with(asker: _Asker, leaf: Term | Dated) -> Select[Any]:
    if isinstance(leaf, Dated):
        return select(periods.c.asset_id).where(_overlaps(leaf)).correlate(None)
    shown = select(entries.c.asset_id).join(assets, assets.c.asset_id == entries.c.asset_id)
    if leaf.tokens:
        shown = shown.where(entries.c.id.in_(_indexed(asker, leaf)))
    return shown.where(*_has(asker, leaf)).correlate(None)


def _matches(asker: _Asker, node: Node) -> ColumnElement[bool]:
    if isinstance(node, Term):
        return exists().where(entries.c.asset_id == assets.c.asset_id, *_has(asker, node)).correlate(assets)
    if isinstance(node, Dated):
        return exists().where(periods.c.asset_id == assets.c.asset_id, _overlaps(node)).correlate(assets)
    if isinstance(node, Not):
        return ~_matches(asker, node.part)
    return (and_ if isinstance(node, AllOf) else or_)(*(_matches(asker, part) for part in node.parts))


def _one_by_one(asker: _Asker, node: Node, among: set[str] | None) -> set[str]:
    """The assets that match, with a statement for each term."""
    if isinstance(node, AnyOf):
        return set().union(*(_one_by_one(asker, part, among) for part in node.parts))
    if isinstance(node, AllOf):
        for part in sorted(node.parts, key=lambda part: not _is_indexed(part)):
            if not (among := _one_by_one(asker, part, among)):
                break
        return among or set()
    if among is not None and len(among) < _MANY:
        if isinstance(node, Not):
            return among - _one_by_one(asker, node.part, among)
        return set(asker.connection.scalars(select(assets.c.asset_id).where(is_among(among), _matches(asker, node))))
    if isinstance(node, Not):
        return (among or set(asker.connection.scalars(select(assets.c.asset_id)))) - _one_by_one(
            asker, node.part, among
        )
    found = set(asker.connection.scalars(_assets_with(asker, node)))
    return found if among is None else found & among


def is_among(asset_ids: Iterable[str]) -> ColumnElement[bool]:
    """Written out, because there may be more of them than a statement can have parameters."""
    return assets.c.asset_id.in_(bindparam(None, sorted(asset_ids), expanding=True, literal_execute=True))


def _overlaps(dated: Dated) -> ColumnElement[bool]:
    first, last = dated.period
    return and_(periods.c.key == dated.key, periods.c.first_day <= last, periods.c.last_day >= first)


def _notes(asker: _Asker, asked: Query, total: int | None, searched: list[ColumnElement[bool]]) -> Iterator[str]:
    """Text that some asset has, such as `doi:10.1000/1`, was not meant as a field."""
    for name, term in asked.unknown_fields.items():
        is_text = len(term.tokens) > len(words.tokens(name))
        having = _assets_with(asker, term).where(asker.scope.where(Action.FIND))
        if not is_text or asker.connection.scalar(having.limit(1)) is None:
            yield f"{_no_such_field(asker, name)} It was searched for as plain words."
    for key, written in asked.unread_ranges:
        yield f"{written!r} is no range of dates. Write it as {key}:1900..1910, the earlier one first."
    for written in asked.unread_dates:
        yield f"{written!r} is not understood as a date. It was searched for as plain words."
    compared = {leaf.key for leaf in leaves(asked.root) if isinstance(leaf, Dated)} if asked.root else set()
    for key in sorted(compared - {fields.DATE}):
        is_found = asker.scope.where(Action.FIND)
        has_field = _matches(asker, Term((), True, f"{DESCRIBED}{key}"))
        has_date = exists().where(periods.c.asset_id == assets.c.asset_id, periods.c.key == key)
        if asker.connection.scalar(select(assets.c.asset_id).where(*searched, is_found, has_field, ~has_date).limit(1)):
            yield f"Only dates are compared, and some assets have something else in the field {key!r}."
    if not total:
        for leaf in leaves(asked.root, wanted_only=True) if asked.root else ():
            if isinstance(leaf, Term) and leaf.key and is_a_date(leaf.key) and leaf.tokens and not leaf.prefix:
                having = _assets_with(asker, leaf).where(asker.scope.where(Action.FIND))
                if asker.connection.scalar(having.limit(1)):
                    yield f"Only the dates of whole assets are compared. For a file's, add a star: {leaf.key}:1905*."
        for word in asked.small_operators:
            yield f"{word!r} was searched for as a word. As an operator, write it in capitals: {word.upper()}."


def _with_an_unindexed_past(asker: _Asker, searched: list[ColumnElement[bool]]) -> int:
    """0.2.0 dropped what was superseded."""
    of_the_first = entries.c.asset_id == assets.c.asset_id, entries.c.number == 1
    is_kept = exists().where(*of_the_first, entries.c.field == EARLIER["metadata"]).correlate(assets)
    has_a_past = assets.c.predates_audiences, assets.c.version + assets.c.revision > 2, ~is_kept
    query = (
        select(func.count()).select_from(assets).where(*searched, *has_a_past, asker.scope.where(Action.SEE_HISTORY))
    )
    return asker.connection.scalar(query) or 0


def _no_such_field(asker: _Asker, name: str) -> str:
    like = fields.most_like(asker.connection, asker.sees_a_field, fields.key_of(name), tuple(WEIGHTS))
    return f"No asset has a field {name!r}." + (f" Did you mean {like}?" if like else "")


def _conditions(scope: Scope, filters: Filters) -> list[ColumnElement[bool]]:
    conditions: list[ColumnElement[bool]] = []
    if filters.format:
        matches = files.c.puid.in_(sorted(registry.ids_asked_for(filters.format[:1000])))
        conditions.append(
            exists().where(*IS_CURRENT, IS_HOLDING, matches, scope.where(Action.FIND_FILE)).correlate_except(files)
        )
    for key, value in (("creator", filters.creator), ("subject", filters.subject)):
        if value is not None:
            has_it = described.c.asset_id == assets.c.asset_id, described.c.key == key, described.c.value == value
            conditions.append(exists().where(*has_it, redaction.is_a_seen_field(scope)).correlate(assets))
    if filters.years:
        period = Period(filters.years[0] * 10_000 + 101, filters.years[1] * 10_000 + 1231)
        within = periods.c.asset_id == assets.c.asset_id, _overlaps(Dated(fields.DATE, period))
        conditions.append(exists().where(*within).correlate(assets))
    if filters.since:
        conditions.append(assets.c.updated >= datetime.combine(filters.since, time(), UTC))
    if filters.until:
        conditions.append(assets.c.updated <= datetime.combine(filters.until, time.max, UTC))
    if filters.virus_scan:
        require_one_of(get_args(VirusScan), filters.virus_scan)
        conditions.append(assets.c.virus_scan == filters.virus_scan)
    return conditions


def _indexed(asker: _Asker, term: Term) -> Select[Any]:
    """The ids of rows with the term's tokens in any order. Tokens are letters and digits, so they need no escaping."""
    spellings = [
        [(token, term.prefix and at == len(tokens)) for at, token in enumerate(tokens, 1)][-16:]
        for tokens in term.spellings
    ]
    if asker.connection.dialect.name == "postgresql":
        wanted = " | ".join(" & ".join(f"'{token}'{':*' * prefix}" for token, prefix in one) for one in spellings)
        vector: ColumnElement[Any] = literal_column("array_to_tsvector(string_to_array(btrim(tokens), ' '))")
        matches = vector.bool_op("@@")(literal(wanted).op("::")(literal_column("tsquery")))
        # The offset has it planned by itself. In a join, the planner may make the vector of every row anew.
        return select(column("id")).select_from(text("entries")).where(matches).offset(literal_column("0"))
    wanted = " OR ".join(" AND ".join(f'"{token}"{"*" * prefix}' for token, prefix in one) for one in spellings)
    return select(column("rowid")).select_from(text("entries_words")).where(column("entries_words").match(wanted))


def _rough_count(asker: _Asker, leaf: Term | Dated) -> int:
    if leaf not in asker.rough_counts:
        rows = _indexed(asker, leaf) if isinstance(leaf, Term) else _assets_with(asker, leaf)
        counted = select(func.count()).select_from(rows.limit(_COUNTED).subquery())
        asker.rough_counts[leaf] = asker.connection.scalar(counted) or 0
    return asker.rough_counts[leaf]


def _contains(
    asker: _Asker, needles: Sequence[str], within: ColumnElement[str] = entries.c.tokens
) -> ColumnElement[bool]:
    return contains_any(asker.connection, needles, within)


def _has(asker: _Asker, term: Term) -> list[ColumnElement[bool]]:
    # The `metadata` rows have every field's values too, and the `dc.` rows are for who may not search those.
    anywhere = or_(~entries.c.field.startswith(DESCRIBED), ~asker.scope.where(Action.SEE_PAPERWORK))
    in_field = anywhere
    if term.field:
        of_parts = [f"{OF_A_PART}{term.key}"] if term.key and term.tokens else []
        in_field = entries.c.field.in_({term.field, EARLIER.get(term.field, term.field), *of_parts})
    if term.label:
        as_text = [words.needle(words.tokens(term.label), prefix=True) + needle for needle in term.needles]
        has_label = _contains(asker, [f"{term.label}:"], func.lower(entries.c.text))
        in_field = or_(in_field, and_(anywhere, _contains(asker, as_text), has_label))
    conditions = [entries.c.number <= assets.c.number, in_field, redaction.is_a_searched_row(asker.scope)]
    is_current = entries.c.field.not_in(list(EARLIER.values()))
    conditions.append(or_(is_current, asker.scope.where(Action.SEE_HISTORY)) if asker.all_versions else is_current)
    if term.field in (None, TEXT) or term.label:
        is_named = _is_named_by_the_index(asker, term)
        conditions.append(
            or_(
                entries.c.field != TEXT, and_(*is_named, texts.paths_of_a_row(asker.scope, asker.all_versions).exists())
            )
        )
    return [*conditions, _contains(asker, term.needles)]


def _is_named_by_the_index(asker: _Asker, term: Term) -> list[ColumnElement[bool]]:
    """Text is long, and a mailbox has many rows. So for a rare term only those are read that the index names."""
    is_rare = term.tokens and _rough_count(asker, term) < _COUNTED
    # PostgreSQL goes through a list again for each row if it may be long. The limit, never reached, says it is not.
    return [entries.c.id.in_(_indexed(asker, term).limit(4 * _COUNTED))] if is_rare else []


def _weight(asker: _Asker, term: Term) -> ColumnElement[int]:
    """By the field; double where the term is a whole value."""
    of_field = case(WEIGHTS, value=entries.c.field, else_=WEIGHTS["metadata"])
    return of_field * case((_contains(asker, [f"|{needle}|" for needle in term.needles]), 2), else_=1)


def _snippets(asker: _Asker, asset_ids: set[str], terms: Sequence[Term]) -> dict[str, dict[str, Any]]:
    """Of the first term that each asset has. They are sought together, since each statement asks the index anew."""
    found = {asset_id: {"field": "", "snippet": ""} for asset_id in asset_ids}
    for term in terms:
        rows = asker.connection.execute(_best_rows(asker, asset_ids, term)) if asset_ids else ()
        of_term = {row.asset_id: _snippet_of(row, term) for row in rows}
        found, asset_ids = found | of_term, asset_ids - of_term.keys()
    return found


def _best_rows(asker: _Asker, asset_ids: set[str], term: Term) -> Select[Any]:
    order = _weight(asker, term).desc(), entries.c.id
    ranked = (
        select(entries.c.id, func.row_number().over(partition_by=entries.c.asset_id, order_by=order).label("place"))
        .join(assets, assets.c.asset_id == entries.c.asset_id)
        .where(is_among(asset_ids), *_is_named_by_the_index(asker, term), *_has(asker, term))
        .subquery()
    )
    columns = (
        entries.c.asset_id,
        entries.c.field,
        entries.c.text,
        texts.paths_of_a_row(asker.scope, asker.all_versions).limit(1).label("path"),
    )
    return select(*columns).join(ranked, ranked.c.id == entries.c.id).where(ranked.c.place == 1)


def _snippet_of(row: Any, term: Term) -> dict[str, str]:
    snippet = snippets.around(term, row.text)
    field = row.field.removeprefix(OF_A_PART if row.field.startswith(OF_A_PART) else DESCRIBED)
    return {"field": field, "snippet": snippet, "path": row.path or ""}
