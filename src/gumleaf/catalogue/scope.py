"""What every query for a person is given. The policy makes it, and the catalogue has no rule of its own."""

from typing import Protocol

from sqlalchemy import ColumnElement, FromClause

from gumleaf.catalogue.tables import assets, files
from gumleaf.model.actions import Action
from gumleaf.model.deletions import Deletion

Condition = ColumnElement[bool]


class Scope(Protocol):
    def where(self, action: Action, asset: FromClause = assets, file: FromClause = files) -> ColumnElement[bool]:
        """True of the rows for which this is allowed. A query about files must have their assets too."""
        ...

    def __hash__(self) -> int: ...

    def as_staff(self) -> "Scope":
        """Narrowed to what they are staff of."""
        ...

    def knows_of(self, deletion: Deletion) -> bool: ...

    @property
    def is_whole(self) -> bool:
        """Whether they are staff of the whole archive, and so also learn of what belongs to no asset."""
        ...

    @property
    def audience(self) -> ColumnElement[str]:
        """Whom a row of the assets is for."""
        ...
