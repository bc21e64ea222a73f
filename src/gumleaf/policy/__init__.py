"""Who may see and do what. Nothing else decides that. `rules.py` is the policy itself."""

from gumleaf.policy.facts import Principal, Target, audience_of, is_staff_of
from gumleaf.policy.rules import allows, decide, is_staff, may_keep, may_read, usual_collection, visible

__all__ = [
    "Principal",
    "Target",
    "allows",
    "audience_of",
    "decide",
    "is_staff",
    "is_staff_of",
    "may_keep",
    "may_read",
    "usual_collection",
    "visible",
]
