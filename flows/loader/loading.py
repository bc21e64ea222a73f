"""One run of the loader."""

from gumleaf.checks.formats import Identification
from gumleaf.checks.viruses import Scan
from gumleaf.flows.runtime.run import Run
from gumleaf.ingest.inbox.late_checksums import Compared
from gumleaf.ingest.inbox.sidecars import Received
from gumleaf.ingest.plan.field_changes import FieldChanges
from gumleaf.ingest.plan.model import Plan
from gumleaf.ingest.storing import Stored
from gumleaf.sip.model import Sip


class Loading(Run):
    """With what its result tells, however far it has come. The states get what they need as arguments."""

    place: str | None = None
    scan: Scan | None = None
    sip: Sip | None = None
    received: Received | None = None
    compared: Compared | None = None
    plan: Plan | None = None
    field_changes: FieldChanges | None = None
    identified: Identification | None = None
    has_a_migration: bool = False
    stored: Stored | None = None
