"""Searches the index. Anything that a person types is a valid query, and both databases find the same."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from typing import Any, Literal, get_args

from attrs import frozen
from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Select,
    case,
    column,
    exists,
    false,
    func,
    literal,
    literal_column,
    select,
    text,
)

from gumleaf.base.problems import UsageError
from gumleaf.catalogue import words
from gumleaf.catalogue.tables import assets, entries, files
from gumleaf.model.results import Asset, Hit, Table, VirusScan
from gumleaf.pronom import registry

Field = Literal["id", "title", "metadata", "path", "format", "checksum"]
_WEIGHTS = {"id": 16, "checksum": 12, "title": 8, "metadata": 4, "path": 2, "format": 1}
_TERM = re.compile(rf'(?:({"|".join(_WEIGHTS)}):)?(?:["“„]([^"“”]*)["“”]?(\*?)|([^\s"“„]+))', re.IGNORECASE)
_RANKED_TERMS = 32
_SNIPPET_WORDS = 24
ASSET_COLUMNS = [assets.c[name] for name in Asset.__annotations__]


@frozen
class Term:
    """Tokens that must stand next to each other, as in a phrase, a path or `urn:nbn:de:1`."""

    tokens: tuple[str, ...]
    prefix: bool
    field: str | None

    @property
    def needle(self) -> str:
        return f" {' '.join(self.tokens)}{'' if self.prefix else ' '}"


@frozen
class Filters:
    field: Field | None = None
    format: str | None = None
    since: date | None = None
    until: date | None = None
    virus_scan: VirusScan | None = None


def parse(query: str, field: str | None = None) -> list[Term]:
    terms = []
    for named, phrase, star, word in _TERM.findall(query):
        if (tokens := words.tokens(phrase or word)) and (word != "AND" or query.strip() == word):
            terms.append(Term(tuple(tokens), bool(star) or word.endswith("*"), named.lower() or field))
    return list(dict.fromkeys(terms))


def by_id(connection: Connection) -> ColumnElement[Any]:
    return assets.c.external_id.collate("C") if connection.dialect.name == "postgresql" else assets.c.external_id


def search(connection: Connection, query: str, filters: Filters, limit: int | None = 20, offset: int = 0) -> Table[Hit]:
    if (limit or 0) < 0 or offset < 0:
        raise UsageError("The limit and the offset cannot be negative.")
    terms = parse(query, filters.field)
    source: FromClause = assets
    score: ColumnElement[int] = literal(0)
    conditions = _conditions(filters) + ([false()] if not terms and query.strip(" *") else [])
    if terms:
        # The index is asked for the rarest term only. The others are looked for in the assets that have that one.
        ranked = sorted(terms[:_RANKED_TERMS], key=lambda term: _rough_count(connection, term)) if terms[1:] else terms
        first, *others = ranked
        found = (
            select(entries.c.asset_id, func.max(_weight(connection, first)).label("weight"))
            .join(assets, assets.c.asset_id == entries.c.asset_id)
            .where(entries.c.id.in_(_indexed(connection, first)), *_has(connection, first))
            .group_by(entries.c.asset_id)
            .subquery()
        )
        source, score = found.join(assets, assets.c.asset_id == found.c.asset_id), found.c.weight
        for term in others:
            best = select(func.max(_weight(connection, term))).where(
                entries.c.asset_id == assets.c.asset_id, *_has(connection, term)
            )
            score = score + best.correlate(assets).scalar_subquery()
        conditions.append(score.is_not(None))
        if rest := terms[_RANKED_TERMS:]:  # A pasted page would make a query deeper than a database allows.
            candidates = list(connection.scalars(select(assets.c.asset_id).select_from(source).where(*conditions)))
            conditions.append(assets.c.asset_id.in_([key for key in candidates if _has_all(connection, key, rest)]))
    matching = select(*ASSET_COLUMNS, score.label("score")).select_from(source).where(*conditions)
    rows = connection.execute(
        matching.order_by(text("score DESC"), by_id(connection)).limit(limit).offset(offset)
    ).all()
    complete = not offset and (limit is None or len(rows) < limit)
    total = len(rows) if complete else connection.scalar(select(func.count()).select_from(matching.subquery()))
    return Table((Hit(**row._mapping, **_snippet(connection, row.asset_id, terms)) for row in rows), total)


def _conditions(filters: Filters) -> list[ColumnElement[bool]]:
    for value, allowed in ((filters.field, get_args(Field)), (filters.virus_scan, get_args(VirusScan))):
        if value and value not in allowed:
            raise UsageError(f"{value!r} is none of {', '.join(allowed)}.")
    conditions: list[ColumnElement[bool]] = []
    if filters.format:
        matches = files.c.puid.in_(sorted(registry.ids_matching(filters.format[:1000])))
        conditions.append(
            exists().where(files.c.asset_id == assets.c.asset_id, files.c.version == assets.c.version, matches)
        )
    if filters.since:
        conditions.append(assets.c.updated >= datetime.combine(filters.since, time(), UTC))
    if filters.until:
        conditions.append(assets.c.updated <= datetime.combine(filters.until, time.max, UTC))
    if filters.virus_scan:
        conditions.append(assets.c.virus_scan == filters.virus_scan)
    return conditions


def _indexed(connection: Connection, term: Term) -> Select[Any]:
    """The ids of rows with the term's tokens in any order. Tokens are letters and digits, so they need no escaping."""
    parts = [(token, term.prefix and at == len(term.tokens)) for at, token in enumerate(term.tokens, 1)][-16:]
    if connection.dialect.name == "postgresql":
        wanted = " & ".join(f"'{token}'{':*' * prefix}" for token, prefix in parts)
        vector: ColumnElement[Any] = literal_column("array_to_tsvector(string_to_array(btrim(tokens), ' '))")
        matches = vector.bool_op("@@")(literal(wanted).op("::")(literal_column("tsquery")))
        return select(column("id")).select_from(text("entries")).where(matches)
    wanted = " AND ".join(f'"{token}"{"*" * prefix}' for token, prefix in parts)
    return select(column("rowid")).select_from(text("entries_words")).where(column("entries_words").match(wanted))


def _rough_count(connection: Connection, term: Term) -> int:
    return connection.scalar(select(func.count()).select_from(_indexed(connection, term).limit(200).subquery())) or 0


def _contains(connection: Connection, needle: str) -> ColumnElement[bool]:
    position = func.strpos if connection.dialect.name == "postgresql" else func.instr
    return position(entries.c.tokens, needle) > 0


def _has(connection: Connection, term: Term) -> list[ColumnElement[bool]]:
    in_field = [entries.c.field == term.field] if term.field else []
    return [entries.c.number <= assets.c.number, *in_field, _contains(connection, term.needle)]


def _has_all(connection: Connection, asset_id: str, terms: Sequence[Term]) -> bool:
    shown = select(entries.c.field, entries.c.tokens).join(assets, assets.c.asset_id == entries.c.asset_id)
    rows = connection.execute(shown.where(entries.c.asset_id == asset_id, entries.c.number <= assets.c.number)).all()
    return all(any(term.needle in row.tokens and term.field in (None, row.field) for row in rows) for term in terms)


def _weight(connection: Connection, term: Term) -> ColumnElement[int]:
    """By the field; double where the term is a whole value."""
    return case(_WEIGHTS, value=entries.c.field) * case((_contains(connection, f"|{term.needle}|"), 2), else_=1)


def _snippet(connection: Connection, asset_id: str, terms: Sequence[Term]) -> dict[str, Any]:
    if not terms:
        return {"field": "", "snippet": ""}
    row = connection.execute(
        select(entries.c.field, entries.c.text)
        .join(assets, assets.c.asset_id == entries.c.asset_id)
        .where(entries.c.asset_id == asset_id, *_has(connection, terms[0]))
        .order_by(_weight(connection, terms[0]).desc(), entries.c.id)
        .limit(1)
    ).first()
    if row is None:  # Superseded since the search.
        return {"field": "", "snippet": ""}
    value = next((v for v in row.text.split("\n") if terms[0].needle in f" {' '.join(words.tokens(v))} "), "")
    parts = value.split()
    at = next(
        (i for i, part in enumerate(parts) if any(t.startswith(terms[0].tokens[0]) for t in words.tokens(part))), 0
    )
    start = max(0, min(at - _SNIPPET_WORDS // 3, len(parts) - _SNIPPET_WORDS))
    shown = " ".join(parts[start : start + _SNIPPET_WORDS])[:400]
    return {"field": row.field, "snippet": f"{'… ' * (start > 0)}{shown}{' …' * (start + _SNIPPET_WORDS < len(parts))}"}
