"""Whether two steps are taken by two people."""

from datetime import datetime

from gumleaf.identity.people import People
from gumleaf.identity.register import Register
from gumleaf.model.actors import Actor, person_named
from gumleaf.repository import Repository


def doubt(repository: Repository, actor: Actor, first: str, since: datetime) -> str:
    """Why the actor may be the one who took the first step, whose name is `first`.

    Empty if they are another, or if the archive asks for no second person.
    """
    if not repository.settings.deletion.second_person:
        return ""
    if not actor.is_known:
        return "Nobody can tell who has started this run."
    known = Register.of(repository).read()
    theirs, own = (_identity(known, person) for person in (person_named(first), actor.person))
    if actor.person == person_named(first) or (own and own == theirs):
        return "You took the first step yourself."
    if (own and own[0]) != (theirs and theirs[0]):
        return (
            f"Only one of {first} and {actor.name} signs on with this provider, so both may be the same person. "
            "The other must connect their account to their sign-on."
        )
    is_independent = actor.is_independent_of(person_named(first), since)
    return "" if is_independent else f"{first} has given out this token since then."


def _identity(known: People, person: str) -> tuple[str, str] | None:
    account = known.accounts.get(person)
    return (account.sign_on.issuer, account.sign_on.subject) if account and account.sign_on else None
