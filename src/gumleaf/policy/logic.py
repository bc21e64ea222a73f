"""Rules that are put together with `&`, `|` and `~`. Each is written once, and gives an answer, its reason and SQL."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from attrs import frozen
from sqlalchemy import ColumnElement, FromClause, and_, or_

P = TypeVar("P")
T = TypeVar("T")
Condition = ColumnElement[bool] | bool
"""A plain truth value is one that the person alone decides, whatever the row."""


class Rows(NamedTuple):
    asset: FromClause
    file: FromClause


class Rule(Generic[P, T]):
    def holds(self, who: P, target: T) -> bool:
        raise NotImplementedError

    def reasons(self, who: P, target: T) -> list[str]:
        """Why it holds, or why it does not."""
        raise NotImplementedError

    def as_sql(self, who: P, rows: Rows) -> Condition:
        raise NotImplementedError

    def __and__(self, other: "Rule[P, T]") -> "Rule[P, T]":
        return _Joined(self, other, settled_by=False)

    def __or__(self, other: "Rule[P, T]") -> "Rule[P, T]":
        return _Joined(self, other, settled_by=True)

    def __invert__(self) -> "Rule[P, T]":
        return _Not(self)


@frozen
class Fact(Rule[P, T]):
    test: Callable[[P, T], object]
    sql: Callable[[P, Rows], Condition]
    if_so: Callable[[P, T], str]
    if_not: Callable[[P, T], str] = lambda _who, _target: ""

    def holds(self, who: P, target: T) -> bool:
        return bool(self.test(who, target))

    def reasons(self, who: P, target: T) -> list[str]:
        return list(filter(None, [(self.if_so if self.holds(who, target) else self.if_not)(who, target)]))

    def as_sql(self, who: P, rows: Rows) -> Condition:
        return self.sql(who, rows)


@frozen
class _Not(Rule[P, T]):
    rule: Rule[P, T]

    def holds(self, who: P, target: T) -> bool:
        return not self.rule.holds(who, target)

    def reasons(self, who: P, target: T) -> list[str]:
        return self.rule.reasons(who, target)

    def as_sql(self, who: P, rows: Rows) -> Condition:
        inner = self.rule.as_sql(who, rows)
        return not inner if isinstance(inner, bool) else ~inner


@frozen
class _Joined(Rule[P, T]):
    left: Rule[P, T]
    right: Rule[P, T]
    settled_by: bool
    """The answer of one side that makes the other needless: true for `|`, and false for `&`."""

    def holds(self, who: P, target: T) -> bool:
        return self.settled_by if self.left.holds(who, target) == self.settled_by else self.right.holds(who, target)

    def reasons(self, who: P, target: T) -> list[str]:
        settling = [side for side in (self.left, self.right) if side.holds(who, target) == self.settled_by]
        sides = settling[:1] or [self.left, self.right]
        return list(dict.fromkeys(reason for side in sides for reason in side.reasons(who, target)))

    def as_sql(self, who: P, rows: Rows) -> Condition:
        if (left := self.left.as_sql(who, rows)) is self.settled_by:
            return left
        right = self.right.as_sql(who, rows)
        if isinstance(left, bool) or right is self.settled_by:
            return right
        return left if isinstance(right, bool) else (or_ if self.settled_by else and_)(left, right)
