"""Sets and lifts the restrictions of an asset or a collection."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import chain, islice

from attrs import evolve

from gumleaf.aip.history import History
from gumleaf.aip.reader import Reader
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Problem, UsageError, first_of, isolated, unknown
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.base.text import count
from gumleaf.catalogue import containing, redaction
from gumleaf.curation.curator import Change, Curator, Done
from gumleaf.metadata.content import Content
from gumleaf.metadata.restrictions import added_to, following_their_files
from gumleaf.model.curation import BY_COMMAND, Restriction
from gumleaf.model.moves import places_among
from gumleaf.policy import targets
from gumleaf.preservation import downloads, stored_curation

_MAX_NAMED = 10


def restrict(
    curator: Curator, either_id: str, reason: str, until: date | None, paths: Sequence[str], hides: bool
) -> Done:
    """The whole, or else each of these paths by a restriction of its own. Restrictions add up.

    One for the same reason and path is replaced, which is how an end date is changed. That never shows what the one
    before has hidden. Only a lift does.
    """
    with curator.changing(either_id) as (history, known):
        content = stored_curation.content_of(Reader(curator.locations, history), history.select() or history.head)
        places = _places_of(content, paths) if paths else {"": ""}
        alike = defaultdict[str, dict[str, Restriction]](dict)
        for one in known.restrictions:
            if one.key.startswith(BY_COMMAND) and one.reason == reason and one.path in places and not one.is_lifted:
                alike[one.path][one.key] = one
        new: dict[str, Restriction] = {}
        for place, sha256 in places.items():
            others, key = alike[place].values(), f"{BY_COMMAND}{curator.run_id}" + f"-{len(new)}" * bool(new)
            is_hidden = hides or any(one.hides and not one.is_over(now().date()) for one in others)
            if [(one.until, one.hides) for one in others] != [(until, is_hidden)]:
                one = Restriction(key=key, reason=reason, until=until, by=curator.actor, at=now())
                new[place] = evolve(one, path=place, sha256=sha256, hides=is_hidden)
        if not new:
            return "unchanged", history

        def is_replaced(one: Restriction) -> bool:
            return one.path in new and one.key in alike[one.path]

        kept = (evolve(one, is_lifted=True) if is_replaced(one) else one for one in known.restrictions)
        covered = (evolve(new[one.path], sha256=one.sha256) for one in known.restrictions if is_replaced(one))
        restrictions = added_to(kept, chain(new.values(), covered, following_their_files(new.values(), content)))
        change = Change("restriction", "set", _logged(list(new.values())))
        return "restricted", curator.revise(history, evolve(known, restrictions=restrictions), change)


def _logged(new: Sequence[Restriction]) -> str:
    """The log is never erased, so it does not get the paths."""
    first = new[0]
    on = f"{len(new):,} files or folders" if new[1:] else "a folder" if first.is_of_a_folder else "a file"
    what = f", on {on}" * bool(first.path) + ", hiding names" * any(one.hides for one in new)
    named = ", ".join(one.id for one in new[:_MAX_NAMED]) + " and more" * (len(new) > _MAX_NAMED)
    return f"{first.reason} ({first.term}{what}), as {named}"


def fields_that_are_hidden(curator: Curator, asset_id: str) -> Iterator[Problem]:
    with curator.repository.catalogue.reading() as connection:
        hidden = redaction.fields_that_name_the_hidden(connection, asset_id)
    if hidden:
        message = f"Only staff now see the values that name a hidden file, in: {', '.join(hidden[:_MAX_NAMED])}."
        yield Problem(Code.RESTRICTED, "", message)


def containers_left_open(curator: Curator, asset_id: str) -> list[Problem]:
    with curator.repository.catalogue.reading() as connection:
        paths = containing.left_open(connection, asset_id)
    message = "This has a copy of a restricted file inside, and stays open. Restrict it too."
    return [Problem(Code.RESTRICTED, path, message) for path in paths]


def _places_of(content: Content, typed: Sequence[str]) -> dict[str, str]:
    """The path of each file with its digest, or that of a folder with its slash, as the latest version spells them."""
    found = places_among(typed, chain(content, content.special_files(), content.empty_folders()))
    for path in (path for path in typed if path not in found):
        raise unknown("The latest version has no such file or folder, so nothing was restricted.", path)
    files = {path: None if path.endswith("/") else content.find(path) for path in found.values()}
    return {path: file.sha256 if file and file.size else "" for path, file in files.items()}


def lift(curator: Curator, either_id: str, reason: str, which: Sequence[str], *, is_of_all: bool) -> Done:
    """Those named, or all of its own, or else its only one. They stay on record, so that no SIP can bring one back."""
    with curator.changing(either_id) as (history, known):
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


def remaining(curator: Curator, history: History, *, with_its_own: bool) -> list[Problem]:
    """Warnings for someone who may think that the asset is now open."""
    found: list[Problem] = []
    with isolated(found):
        found += first_of(Problem(Code.RESTRICTED, "", said) for said in _remaining(curator, history, with_its_own))
    return found


def _remaining(curator: Curator, history: History, with_its_own: bool) -> Iterator[str]:
    own, today = stored_curation.current(curator.repository, Reader(curator.locations, history)), now().date()
    for name, collection in stored_curation.above(curator.repository, curator.locations, own.collection):
        for one in collection.on_the_whole(today):
            is_known = targets.is_known_to_the_asker(curator.repository, name)
            place = f"The collection {name}" if is_known else "A collection above it"
            yield f"{place} restricts it {one.term} ({one.reason})."
    for one in own.restrictions if with_its_own else ():
        if not one.is_over(today):
            yield f"The restriction {one.id} stays ({one.summary})."
