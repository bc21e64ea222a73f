"""What every query for a person is given. The policy makes it, and the catalogue has no rule of its own."""

from typing import Protocol

from sqlalchemy import ColumnElement, FromClause

from gumleaf.catalogue.tables import assets, files
from gumleaf.model.actions import Action
from gumleaf.model.deletions import Deletion


class Scope(Protocol):
    def where(self, action: Action, asset: FromClause = assets, file: FromClause = files) -> ColumnElement[bool]:
        """True of the rows for which this is allowed. A query about files must have their assets too."""
        ...

    def __hash__(self) -> int: ...

    def knows_of(self, deletion: Deletion) -> bool: ...

    @property
    def audience(self) -> ColumnElement[str]:
        """Whom a row of the assets is for."""
        ...
