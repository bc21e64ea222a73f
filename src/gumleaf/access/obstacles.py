"""Why the policy keeps something from being downloaded, in words for the one who asks. Reasons are for staff."""

from attrs import evolve

from gumleaf import policy
from gumleaf.base.problems import Code, Problem
from gumleaf.model.actions import Action
from gumleaf.model.curation import Restriction
from gumleaf.policy import Principal, Target

_INFECTED = "A scan has found a virus in this file since it was stored, so it is withheld."
_IF_INFECTED = " The other files can be had one by one. An archivist can override this, or remove the file by an edit."


def to_the_whole(who: Principal, target: Target) -> list[Problem]:
    if policy.allows(who, Action.DOWNLOAD, target):
        return []
    is_staff = policy.allows(who, Action.SEE_HISTORY, target)

    def name(on: str) -> str:
        if not is_staff or on == target.external_id:
            return on if is_staff else "This asset"
        return f"The collection {on}" if policy.is_staff_of(who, target, on) else "A collection above it"

    return [_restricted("", name(on), one, is_staff) for on, one in target.in_force()] or [_withheld("")]


def to_a_file(who: Principal, path: str, target: Target) -> list[Problem]:
    """Beyond those to the whole."""
    if policy.allows(who, Action.DOWNLOAD, evolve(target, restrictions=(), has_unknown_rights=False)):
        return []
    is_staff, found = policy.allows(who, Action.SEE_HISTORY, target), []
    for on, one in target.in_force_on_the_file():
        is_anothers = is_staff and on != path and not one.is_of_a_folder
        found.append(_restricted(path, f"Its original or twin, {on}," if is_anothers else "This file", one, is_staff))
    if target.file_is_infected:
        found.append(Problem(Code.VIRUS_FOUND, path, _INFECTED + _IF_INFECTED * is_staff))
    return found or [_withheld(path)]


def _restricted(path: str, what: str, restriction: Restriction, is_staff: bool) -> Problem:
    more = f" ({restriction.reason}). An archivist can override that." if is_staff else "."
    return Problem(Code.RESTRICTED, path, f"{what} is restricted {restriction.term}{more}")


def _withheld(path: str) -> Problem:
    return Problem(Code.RESTRICTED, path, "You may not download this.")
