"""Sets and lifts the restrictions of an asset or a collection."""

from collections.abc import Iterator, Sequence
from datetime import date
from itertools import islice

from attrs import evolve

from gumleaf.aip.history import History
from gumleaf.aip.reader import Reader
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Problem, UsageError, first_of, isolated, unknown
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.base.text import count
from gumleaf.curation.collections import Done, asset_id_of
from gumleaf.curation.curator import Change, Curator
from gumleaf.model.curation import BY_COMMAND, Restriction
from gumleaf.preservation import downloads, stored_curation

_MAX_NAMED = 10


def restrict(curator: Curator, either_id: str, reason: str, until: date | None) -> Done:
    """Restrictions add up. Only one for the same reason is replaced, which is how an end date is changed."""
    with curator.holding(asset_id_of(curator, either_id)) as history:
        assert history, "It has just been found"
        known = stored_curation.inherited(curator.repository, history.asset_id, Reader(curator.locations, history))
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


def lift(curator: Curator, either_id: str, reason: str, which: Sequence[str], *, is_of_all: bool) -> Done:
    """Those named, or all of its own, or else its only one. They stay on record, so that no SIP can bring one back."""
    with curator.holding(asset_id_of(curator, either_id)) as history:
        assert history, "It has just been found"
        known = stored_curation.inherited(curator.repository, history.asset_id, Reader(curator.locations, history))
        standing = DiskDict((one.id, one) for one in known.restrictions if not one.is_over(now().date()))
        if unheard_of := set(which).difference(one.id for one in known.restrictions):
            raise unknown(
                f"{history.external_id} has no restriction {min(unheard_of)[:50]} of its own, so nothing was lifted. "
                "That of a collection is lifted there."
            )
        if not (which or is_of_all) and len(standing) > 1:
            listed = "; ".join(f"{id} ({one.summary})" for id, one in islice(standing.pairs(), _MAX_NAMED))
            raise UsageError(
                f"{history.external_id} has {count(len(standing), 'restriction')}, so nothing was lifted. "
                f"Say which, or ask for all: {listed}{'; and more' if len(standing) > _MAX_NAMED else ''}."
            )
        ending = DiskDict((id, None) for id in which if id in standing) if which else standing
        if not ending:
            return "unchanged", history
        lifted = Spool(evolve(one, is_lifted=True) if one.id in ending else one for one in known.restrictions)
        named = ", ".join(islice(ending, _MAX_NAMED)) + (" and more" if len(ending) > _MAX_NAMED else "")
        detail = f"{count(len(ending), 'restriction')} ({named})" + (f": {reason}" if reason else "")
        change = Change("restriction", "lifted", detail)
        return "lifted", curator.revise(history, evolve(known, restrictions=lifted), change)


def take_back_dips(curator: Curator, asset_id: str) -> list[Problem]:
    """Returns a warning if that fails, since the restriction stands."""
    failures: list[Problem] = []
    with isolated(failures):
        downloads.remove_within(curator.repository, asset_id)
    return [Problem(Code.CLEANUP_FAILED, "", f"Its DIPs may still be in downloads/: {one}") for one in failures]


def restricts(curator: Curator, collection: str | None) -> bool:
    """Whether this collection restricts what lies in it, now or later. What cannot be read does."""
    with isolated([]):
        line = stored_curation.above(curator.repository, curator.locations, collection)
        return any(any(above.on_the_whole(now().date())) for _, above in line)
    return True


def remaining(curator: Curator, history: History, *, with_its_own: bool) -> list[Problem]:
    """Warnings for someone who may think that the asset is now open."""
    found: list[Problem] = []
    with isolated(found):
        found += first_of(Problem(Code.RESTRICTED, "", said) for said in _remaining(curator, history, with_its_own))
    return found


def _remaining(curator: Curator, history: History, with_its_own: bool) -> Iterator[str]:
    own, today = stored_curation.current(curator.repository, Reader(curator.locations, history)), now().date()
    for name, collection in stored_curation.above(curator.repository, curator.locations, own.collection):
        yield from (
            f"The collection {name} restricts it {one.term} ({one.reason})." for one in collection.on_the_whole(today)
        )
    for one in own.restrictions if with_its_own else ():
        if not one.is_over(today):
            yield f"The restriction {one.id} stays ({one.summary})."
