"""What the operations on accounts return."""

from datetime import date, datetime
from pathlib import Path

from attrs import field, frozen

from gumleaf.model.actors import GrantedRole, Role
from gumleaf.model.results import Value


@frozen(kw_only=True)
class User(Value):
    name: str
    role: Role
    created: datetime
    created_by: str
    token_issued: datetime | None
    token_issued_by: str | None
    has_password: bool
    removed: datetime | None
    issuer: str | None = None
    subject: str | None = None
    """With the issuer, whom it signs on as."""
    groups: list[str] = field(factory=list)
    has_inbox: bool = False


@frozen(kw_only=True)
class OwnGrant(Value):
    external_id: str
    role: GrantedRole
    until: date | None
    restricted: bool


@frozen(kw_only=True)
class Me(Value):
    name: str
    role: Role | None
    signs_on: bool
    has_password: bool
    groups: list[str]
    grants: list[OwnGrant]


@frozen(kw_only=True)
class UserChange(Value):
    outcome: str
    name: str
    role: Role
    actor: str
    token: str | None = field(default=None, repr=False)
    """A new token. It is stored only as a hash, and cannot be shown again."""
    inbox: Path | None = None

    def _repr_html_(self) -> str:
        """A notebook saves what it shows, so the token is left out."""
        return Value._repr_html_(UserChange(outcome=self.outcome, name=self.name, role=self.role, actor=self.actor))
