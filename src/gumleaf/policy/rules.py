"""The policy: who may do what with an asset or a file."""

from functools import lru_cache
from typing import NamedTuple

from attrs import evolve, frozen
from sqlalchemy import ColumnElement, FromClause, false, true

from gumleaf.catalogue.scope import Scope
from gumleaf.catalogue.tables import assets, files
from gumleaf.model import names
from gumleaf.model.actions import Action
from gumleaf.model.actors import is_at_least
from gumleaf.model.deletions import Deletion
from gumleaf.model.findings import extension_of
from gumleaf.policy import facts
from gumleaf.policy.facts import (
    CURRENT,
    DEPOSITS_ANYWHERE,
    FILE_HIDDEN,
    FILE_INFECTED,
    FILE_PASS,
    FILE_RESTRICTED,
    FILE_WITHDRAWN,
    FOR_READERS,
    GRANTED_DEPOSITOR,
    GRANTED_READER,
    GRANTED_THIS_ASSET,
    HAS_AN_ACCOUNT,
    HAS_DEPOSITED_IT,
    HIDDEN,
    HIDES_A_PART,
    IN_AUDIENCE,
    NAMED_IN_THEIR_GRANT,
    PASS,
    RESTRICTED,
    STAFF,
    UNKNOWN_RIGHTS,
    VIEWER_IS_STAFF,
    WITHDRAWN,
    Principal,
    Target,
)
from gumleaf.policy.logic import Rows

_DEPOSITS_HERE = DEPOSITS_ANYWHERE | GRANTED_DEPOSITOR
_DEPOSITOR = _DEPOSITS_HERE & HAS_DEPOSITED_IT
# A depositor's grant does not open what is for staff, or the producers of a collection would see each other's.
_BY_A_GRANT = GRANTED_READER | NAMED_IN_THEIR_GRANT | (GRANTED_DEPOSITOR & FOR_READERS)
_KNOW = STAFF | ((IN_AUDIENCE | _DEPOSITOR | _BY_A_GRANT) & ~HIDDEN)
_UNRESTRICTED = ~UNKNOWN_RIGHTS & (~RESTRICTED | PASS) & (~FILE_RESTRICTED | FILE_PASS)
_FIND = _KNOW & ~WITHDRAWN
_FIND_FILE = _FIND & ~FILE_WITHDRAWN & (STAFF | (CURRENT & ~FILE_HIDDEN))

_RULES = {
    Action.KNOW: _KNOW,
    Action.FIND: _FIND,
    Action.FIND_FILE: _FIND_FILE,
    Action.SEE: STAFF | _FIND,  # Whoever decides on a deletion must see what it is about.
    Action.SEE_FILE: STAFF | _FIND_FILE,
    Action.SEE_IN_A_RECEIPT: _FIND & ~FILE_WITHDRAWN & (STAFF | ~FILE_HIDDEN),
    Action.SEARCH_TEXT: _FIND_FILE & ~FILE_INFECTED & (STAFF | _UNRESTRICTED),
    Action.DOWNLOAD: _FIND_FILE & ~FILE_INFECTED & _UNRESTRICTED,
    Action.SEE_PAPERWORK: HAS_AN_ACCOUNT,
    Action.OVERRIDE: STAFF & _FIND_FILE,
    Action.SEE_HISTORY: STAFF,
    Action.DEPOSIT: STAFF | ((_DEPOSITOR | GRANTED_THIS_ASSET) & ~HIDDEN & ~HIDES_A_PART),
    Action.ADD: STAFF | _DEPOSITS_HERE,
    Action.MANAGE: STAFF,
}
_RULES = {action: VIEWER_IS_STAFF & rule for action, rule in _RULES.items()}
_NEVER = false() == true()
"""Beside a plain `false()`, SQLAlchemy drops all other conditions, and then warns that the tables are not joined."""
_MADE_TO_BE_PLAYED = (".mp3", ".m4a", ".ogg", ".mp4", ".m4v", ".webm")
_OF_ACCESS_COPIES = (".jpg", ".jpeg", ".webp", ".txt", ".xml", ".hocr")


class Decision(NamedTuple):
    allowed: bool
    because: str
    """For staff. It has the reasons of restrictions."""


def allows(who: Principal, action: Action, target: Target) -> bool:
    return _RULES[action].holds(who, target)


def decide(who: Principal, action: Action, target: Target) -> Decision:
    return Decision(allows(who, action, target), " ".join(_RULES[action].reasons(who, target)))


def is_staff(who: Principal) -> bool:
    """Of the whole archive. They see everyone's deposits, and where things lie on the server."""
    return allows(who, Action.MANAGE, Target())


def may_read(who: Principal, path: str, start: bytes = b"") -> bool:
    """Of a file whose content is open to them. `start` is of its bytes."""
    return who.role is not None or not names.is_paperwork(path, start)


def may_keep(who: Principal, path: str, *, is_a_copy: bool, offers_masters: bool) -> bool:
    """Whether they may have such a file itself. To play one is to hand it out."""
    is_for_access = extension_of(path) in (*_MADE_TO_BE_PLAYED, *(_OF_ACCESS_COPIES if is_a_copy else ()))
    return who.role is not None or ((offers_masters or is_for_access) and may_read(who, path))


def usual_collection(who: Principal) -> str | None:
    """For a new asset of someone who may deposit in one collection alone."""
    granted = {one.external_id for one in who.grants if one.is_collection and is_at_least(one.role, "depositor")}
    return granted.pop() if len(granted) == 1 and not allows(who, Action.ADD, Target()) else None


def visible(who: Principal) -> Scope:
    """The same rules, for the catalogue's queries."""
    return _Scope(who)


@frozen
class _Scope:
    _who: Principal

    def where(self, action: Action, asset: FromClause = assets, file: FromClause = files) -> ColumnElement[bool]:
        return _as_sql(self._who, action, Rows(asset, file))

    def as_staff(self) -> Scope:
        return _Scope(evolve(self._who, viewer=self._who.viewer or self._who))

    def knows_of(self, deletion: Deletion) -> bool:
        was_hidden = any(term.hides for term in deletion.terms if not (deletion.is_of_the_whole and term.sha256))
        then = Target(
            audience=deletion.known_to if deletion.is_of_the_whole else "public", has_unknown_rights=was_hidden
        )
        return allows(self._who, Action.KNOW, then)

    @property
    def is_whole(self) -> bool:
        return is_staff(self._who)

    @property
    def audience(self) -> ColumnElement[str]:
        return facts.audience_in_sql(self._who, assets)


@lru_cache(maxsize=4096)
def _as_sql(who: Principal, action: Action, rows: Rows) -> ColumnElement[bool]:
    condition = _RULES[action].as_sql(who, rows)
    return (true() if condition else _NEVER) if isinstance(condition, bool) else condition
