"""What the rules are made of. Each fact is tested on a target from storage, and beside that on the catalogue's rows.

`tests/policy/test_rules.py` shows that the two agree.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import dropwhile
from typing import Self

from attrs import evolve, frozen
from sqlalchemy import ColumnElement, FromClause, and_, case, func, or_

from gumleaf.base.clock import EPOCH, now
from gumleaf.base.settings import Settings
from gumleaf.catalogue import conditions
from gumleaf.model import ids
from gumleaf.model.actors import Actor, Granted, Role, is_at_least
from gumleaf.model.curation import AUDIENCES, Audience, Restriction, term_of
from gumleaf.policy import logic


@frozen
class Principal:
    """Whom a decision is for. Without a role, it is a member of the public."""

    name: str = "the public"
    person: str = ""
    role: Role | None = None
    default_audience: Audience = "staff"
    """The archive's setting."""
    grants: tuple[Granted, ...] = ()
    viewer: "Principal | None" = None
    """Who looks at the archive as this person, and so sees only what they are staff of."""
    is_foreseen: bool = False
    """True for the public as it would be if every asset were for it."""

    @classmethod
    def of(cls, actor: Actor, settings: Settings) -> Self:
        viewer, audience = cls.of(actor.viewer, settings) if actor.viewer else None, settings.access.default_audience
        return cls(actor.recorded_name, actor.person, actor.role, audience, actor.grants, viewer)

    @property
    def is_a_visitor(self) -> bool:
        """Of the public site. Anyone can be that, as often as they like."""
        return self.role is None and self.viewer is None

    @property
    def audiences(self) -> tuple[Audience, ...]:
        """Those that they belong to by their own role, unless they are staff."""
        if self.is_foreseen:
            return AUDIENCES
        return ("readers", "public") if is_at_least(self.role, "reader") else ("public",)


@frozen(kw_only=True)
class Target:
    """An asset or a collection, perhaps with one of its files."""

    external_id: str = ""
    line: Sequence[str] = ()
    """Its asset id, and then those of the collections above it. Empty for the archive as a whole."""
    depositor: str = ""
    audience: Audience | None = None
    """The nearest that is set, on it or above it."""
    audience_set_on: str = ""
    offers_masters: bool = False
    predates_audiences: bool = False
    restrictions: Sequence[tuple[str, Restriction]] = ()
    """Those on the whole, each after the id of the asset or collection that has it."""
    hides_a_part: bool = False
    has_unknown_rights: bool = False
    is_withdrawn: bool = False
    is_current: bool = True
    file_restrictions: Sequence[Restriction] = ()
    file_is_withdrawn: bool = False
    file_is_infected: bool = False

    def in_force(self, *, only_hiding: bool = False) -> list[tuple[str, Restriction]]:
        return [(on, one) for on, one in self.restrictions if _counts(one, only_hiding)]

    def in_force_on_the_file(self, *, only_hiding: bool = False) -> list[tuple[str, Restriction]]:
        return [(one.path, one) for one in self.file_restrictions if _counts(one, only_hiding)]


def _counts(restriction: Restriction, only_hiding: bool) -> bool:
    return (restriction.hides or not only_hiding) and restriction.is_in_force(now().date())


def audience_of(who: Principal, target: Target) -> Audience:
    return target.audience or ("readers" if target.predates_audiences else who.default_audience)


def audience_in_sql(who: Principal, asset: FromClause) -> ColumnElement[str]:
    is_open_as_it_was = asset.c.predates_audiences & asset.c.audience.is_(None)
    return func.coalesce(asset.c.nearest_audience, case((is_open_as_it_was, "readers"), else_=who.default_audience))


def is_staff_of(who: Principal, target: Target, external_id: str) -> bool:
    """Of the target itself or of a collection above it, whichever has this id."""
    line = tuple(dropwhile(ids.asset_id(external_id).__ne__, target.line))
    return (STAFF & VIEWER_IS_STAFF).holds(who, evolve(target, line=line))


def _place(who: Principal, target: Target, external_id: str) -> str:
    """A reason names only what its reader is staff of."""
    return external_id if not who.viewer or is_staff_of(who.viewer, target, external_id) else "a collection above it"


def _whom_it_is_for(who: Principal, target: Target) -> str:
    if target.audience:
        return f"Its audience is {target.audience}, as set on {_place(who, target, target.audience_set_on)}."
    if target.predates_audiences:
        return "Its audience is readers, since it was stored before there were audiences, and nobody has set one."
    return f"Its audience is {who.default_audience}, since nobody has set one."


def _named(restrictions: list[tuple[str, Restriction]], verb: str) -> str:
    return " ".join(
        f"The restriction {one.id} on {on} {verb} it {one.term} ({one.reason})." for on, one in restrictions
    )


def _on_the_whole(who: Principal, target: Target, *, only_hiding: bool = False) -> list[tuple[str, Restriction]]:
    return [(_place(who, target, on), one) for on, one in target.in_force(only_hiding=only_hiding)]


Fact = logic.Fact[Principal, Target]
_UNKNOWN = "Its audience and restrictions cannot be read."


def _in_sql(asset: FromClause, grants: Iterable[Granted]) -> ColumnElement[bool]:
    tops = tuple(sorted({one.asset_id for one in grants}))
    return asset.c.asset_id.in_(tops) | conditions.lies_in(asset, tops)


def _granted(counts: Callable[[Granted], bool], *, reaches_down: bool = True) -> Fact:
    def found(who: Principal, it: Target) -> Granted | None:
        line = it.line if reaches_down else it.line[:1]
        return next((one for one in who.grants if counts(one) and one.asset_id in line), None)

    def sql(who: Principal, rows: logic.Rows) -> logic.Condition:
        if not (grants := list(filter(counts, who.grants))):
            return False
        if reaches_down:
            return _in_sql(rows.asset, grants)
        return rows.asset.c.asset_id.in_([one.asset_id for one in grants])

    return Fact(test=found, sql=sql, if_so=lambda who, it: _said(who, it, found(who, it)))


def _said(who: Principal, target: Target, grant: Granted | None) -> str:
    assert grant, "It is asked why the fact holds"
    place = _place(who, target, grant.external_id)
    return f"The grant {grant.grant_id[:8]} makes {who.name} {grant.role} on {place} {term_of(grant.until)}."


def _pass(
    restrictions: Callable[[Target], list[tuple[str, Restriction]]],
    is_restricted_despite: Callable[[logic.Rows, Granted], ColumnElement[bool]],
) -> Fact:
    """A pass opens what was restricted when it was given, and nothing that has been restricted or moved since.

    Each of the `restrictions` comes after the asset id of what has it.
    """

    def opens(grant: Granted, it: Target) -> bool:
        return all((one.at or EPOCH) <= grant.at and on in grant.opens for on, one in restrictions(it))

    def found(who: Principal, it: Target) -> Granted | None:
        passes = (one for one in who.grants if one.opens_restricted and one.asset_id in it.line)
        return next((one for one in passes if opens(one, it)), None)

    def sql(who: Principal, rows: logic.Rows) -> logic.Condition:
        passes = [one for one in who.grants if one.opens_restricted]
        each = (and_(_in_sql(rows.asset, [one]), ~is_restricted_despite(rows, one)) for one in passes)
        return bool(passes) and or_(*each)

    def if_not(who: Principal, it: Target) -> str:
        has_one = any(one.opens_restricted and one.asset_id in it.line for one in who.grants)
        return (
            "Their pass is older than a restriction or the move that brought it, or its giver could not lift one."
            * has_one
        )

    def if_so(who: Principal, it: Target) -> str:
        grant = found(who, it)
        assert grant, "It is asked why the fact holds"
        return f"The grant {grant.grant_id[:8]} opens what is restricted {term_of(grant.until)}."

    return Fact(found, sql, if_so, if_not)


STAFF_OF_ALL = Fact(
    test=lambda who, _: is_at_least(who.role, "archivist"),
    sql=lambda who, _: is_at_least(who.role, "archivist"),
    if_so=lambda who, _: f"{who.name} is staff, as an {who.role}.",
    if_not=lambda who, _: f"{who.name} is not staff.",
)
STAFF = STAFF_OF_ALL | _granted(lambda one: one.role == "archivist")
VIEWER_IS_STAFF = Fact(
    test=lambda who, it: who.viewer is None or STAFF.holds(who.viewer, it),
    sql=lambda who, rows: who.viewer is None or STAFF.as_sql(who.viewer, rows),
    if_so=lambda _, __: "",
)
GRANTED_READER = _granted(lambda one: one.role == "reader")
GRANTED_DEPOSITOR = _granted(lambda one: one.role == "depositor")
NAMED_IN_THEIR_GRANT = _granted(lambda one: one.role == "depositor", reaches_down=False)
GRANTED_THIS_ASSET = _granted(lambda one: one.role == "depositor" and not one.is_collection, reaches_down=False)
PASS = _pass(
    lambda it: [(ids.asset_id(on), one) for on, one in it.in_force()],
    lambda rows, grant: conditions.is_restricted(rows.asset, grant),
)
FILE_PASS = _pass(
    lambda it: [(it.line[0], one) for _, one in it.in_force_on_the_file()],
    lambda rows, grant: conditions.file_is_restricted(rows.file, grant),
)
HAS_AN_ACCOUNT = Fact(
    test=lambda who, _: who.role is not None, sql=lambda who, _: who.role is not None, if_so=lambda _, __: ""
)
DEPOSITS_ANYWHERE = Fact(
    test=lambda who, _: is_at_least(who.role, "depositor"),
    sql=lambda who, _: is_at_least(who.role, "depositor"),
    if_so=lambda _, __: "",
    if_not=lambda who, _: f"{who.name} is no depositor.",
)
HAS_DEPOSITED_IT = Fact(
    test=lambda who, it: bool(who.person) and it.depositor == who.person,
    sql=lambda who, rows: bool(who.person) and rows.asset.c.depositor == who.person,
    if_so=lambda who, _: f"{who.name} has deposited it.",
    if_not=lambda who, _: f"{who.name} is not its depositor.",
)
FOR_READERS = Fact(
    test=lambda who, it: audience_of(who, it) != "staff",
    sql=lambda who, rows: audience_in_sql(who, rows.asset) != "staff",
    if_so=_whom_it_is_for,
    if_not=_whom_it_is_for,
)
IN_AUDIENCE = Fact(
    test=lambda who, it: audience_of(who, it) in who.audiences,
    sql=lambda who, rows: audience_in_sql(who, rows.asset).in_(who.audiences),
    if_so=_whom_it_is_for,
    if_not=_whom_it_is_for,
)
HIDDEN = Fact(
    test=lambda _, it: it.has_unknown_rights or it.in_force(only_hiding=True),
    sql=lambda _, rows: conditions.has_not_passed(rows.asset.c.hidden_until),
    if_so=lambda who, it: _named(_on_the_whole(who, it, only_hiding=True), "hides") or _UNKNOWN,
)
HIDES_A_PART = Fact(
    test=lambda _, it: it.hides_a_part,
    sql=lambda _, rows: conditions.hides_a_part(rows.asset),
    if_so=lambda _, __: "It has hidden files, which a new version would drop.",
)
UNKNOWN_RIGHTS = Fact(
    test=lambda _, it: it.has_unknown_rights,
    sql=lambda _, rows: conditions.has_unknown_restrictions(rows.asset),
    if_so=lambda _, __: _UNKNOWN,
)
RESTRICTED = Fact(
    test=lambda _, it: it.in_force(),
    sql=lambda _, rows: conditions.is_restricted(rows.asset),
    if_so=lambda who, it: _named(_on_the_whole(who, it), "closes"),
    if_not=lambda _, __: "No restriction is in force on the whole.",
)
WITHDRAWN = Fact(
    test=lambda _, it: it.is_withdrawn,
    sql=lambda _, rows: conditions.is_withdrawn(rows.asset),
    if_so=lambda _, __: "It is withdrawn, since its deletion is asked for.",
)
CURRENT = Fact(
    test=lambda _, it: it.is_current,
    sql=lambda _, rows: rows.file.c.version == rows.asset.c.version,
    if_so=lambda _, __: "",
    if_not=lambda _, __: "It is only in an earlier version.",
)
FILE_HIDDEN = Fact(
    test=lambda _, it: it.in_force_on_the_file(only_hiding=True),
    # Only a redacted asset has such a file, and that spares all others the look-up.
    sql=lambda _, rows: rows.asset.c.redacted_until.is_not(None) & conditions.file_is_hidden(rows.file),
    if_so=lambda _, it: _named(it.in_force_on_the_file(only_hiding=True), "hides"),
)
FILE_RESTRICTED = Fact(
    test=lambda _, it: it.in_force_on_the_file(),
    sql=lambda _, rows: conditions.file_is_restricted(rows.file),
    if_so=lambda _, it: _named(it.in_force_on_the_file(), "closes"),
)
FILE_WITHDRAWN = Fact(
    test=lambda _, it: it.file_is_withdrawn,
    sql=lambda _, rows: rows.asset.c.redacted_until.is_not(None) & conditions.file_is_withdrawn(rows.file),
    if_so=lambda _, __: "The file is withdrawn, since its deletion is asked for.",
)
FILE_INFECTED = Fact(
    test=lambda _, it: it.file_is_infected,
    sql=lambda _, rows: rows.file.c.scan == "infected",
    if_so=lambda _, __: "A scan has found a virus in the file.",
)
