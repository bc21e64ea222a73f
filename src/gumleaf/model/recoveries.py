"""The result of a recovery from a disaster."""

from typing import Literal

from attrs import frozen

from gumleaf.base.problems import Problem
from gumleaf.model.results import AuditResult, Value


@frozen(kw_only=True)
class RecoveryResult(Value):
    outcome: Literal["recovered", "damaged", "incomplete"]
    """`incomplete` while there is no primary, or something could not be read. `damaged` if it could not be mended."""
    set_aside: str | None
    """The folder into which a damaged SQLite catalogue was moved. The next approved deletion removes it."""
    relocated: bool
    adopted: list[str]
    promoted: str | None
    """The location that has become the primary."""
    assets: int
    """That were read from storage."""
    filled: int
    """Assets and collections that a new location has got."""
    repaired: int
    """Those of which a copy was damaged or outdated."""
    log_entries: int
    """That were verified."""
    unmended: list[AuditResult]
    """The audits that have not ended well."""
    problems: list[Problem]
    warnings: list[Problem]
    """Accounts that have changed, what a late location may lack, and where parts of the log were set aside."""
