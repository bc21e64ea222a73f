"""Sets and lifts the restrictions of an asset or a collection."""

from collections.abc import Iterator
from datetime import date

from attrs import evolve

from gumleaf.administration.collections import Done, asset_id_of
from gumleaf.administration.curating import Change, Curator
from gumleaf.aip.history import History
from gumleaf.aip.reader import Reader
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Problem, isolated
from gumleaf.base.spill import Spool
from gumleaf.base.text import count
from gumleaf.model.curation import BY_COMMAND, Restriction
from gumleaf.preservation import curation, downloads


def restrict(curator: Curator, either_id: str, reason: str, until: date | None) -> Done:
    """Restrictions add up. Only one for the same reason is replaced, which is how an end date is changed."""
    with curator.holding(asset_id_of(curator, either_id)) as history:
        assert history, "It has just been found"
        known = curation.inherited(curator.repository, history.asset_id, Reader(curator.locations, history))
        alike = {
            one.key: one.until
            for one in known.restrictions
            if one.key.startswith(BY_COMMAND) and one.reason == reason and not one.is_lifted
        }
        if list(alike.values()) == [until]:
            return "unchanged", history
        new = Restriction(key=f"{BY_COMMAND}{curator.run_id}", reason=reason, until=until, by=curator.actor, at=now())
        restrictions = Spool(evolve(one, is_lifted=True) if one.key in alike else one for one in known.restrictions)
        restrictions.append(new)
        change = Change("restriction", "set", f"{reason} ({new.term})")
        return "restricted", curator.revise(history, evolve(known, restrictions=restrictions), change)


def lift(curator: Curator, either_id: str, reason: str) -> Done:
    """All of its own. They stay on record, so that no SIP can bring one back."""
    with curator.holding(asset_id_of(curator, either_id)) as history:
        assert history, "It has just been found"
        known = curation.inherited(curator.repository, history.asset_id, Reader(curator.locations, history))
        if not (number := sum(not one.is_lifted for one in known.restrictions)):
            return "unchanged", history
        lifted = Spool(evolve(one, is_lifted=True) for one in known.restrictions)
        change = Change("restriction", "lifted", count(number, "restriction") + (f": {reason}" if reason else ""))
        return "lifted", curator.revise(history, evolve(known, restrictions=lifted), change)


def take_back_dips(curator: Curator, asset_id: str) -> list[Problem]:
    """Returns a warning if that fails, since the restriction stands."""
    failures: list[Problem] = []
    with isolated(failures):
        downloads.remove_within(curator.repository, asset_id)
    return [Problem(Code.CLEANUP_FAILED, "", f"Its DIPs may still be in downloads/: {one}") for one in failures]


def restricts(curator: Curator, collection: str | None) -> bool:
    """Whether this collection restricts what lies in it. What cannot be read does."""
    with isolated([]):
        line = curation.above(curator.repository, curator.locations, collection)
        return any(one.is_in_force(now().date()) and not one.path for _, above in line for one in above.restrictions)
    return True


def from_above(curator: Curator, history: History) -> list[Problem]:
    """Warnings for someone who may think that the asset is now open."""
    found: list[Problem] = []
    with isolated(found):
        found += _from_above(curator, history)
    return found


def _from_above(curator: Curator, history: History) -> Iterator[Problem]:
    own = curation.current(curator.repository, Reader(curator.locations, history))
    for name, collection in curation.above(curator.repository, curator.locations, own.collection):
        for one in (one for one in collection.restrictions if one.is_in_force(now().date()) and not one.path):
            yield Problem(Code.RESTRICTED, "", f"The collection {name} restricts it {one.term} ({one.reason}).")
