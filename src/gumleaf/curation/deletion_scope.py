"""What a deletion is about, as its maker sees the asset now: its commits, its bytes, and the rights on those."""

from collections.abc import Iterator
from datetime import date, datetime

from gumleaf import policy
from gumleaf.aip import rewriting
from gumleaf.aip.history import History
from gumleaf.aip.lineage import Lineage
from gumleaf.aip.loss import Loss
from gumleaf.aip.reader import Reader
from gumleaf.base.clock import now
from gumleaf.catalogue import lookup
from gumleaf.metadata.content import PlacedMets
from gumleaf.model.actions import Action
from gumleaf.model.actors import Actor
from gumleaf.model.curation import Audience
from gumleaf.model.deletions import Deletion, Term
from gumleaf.model.files import FileRecord
from gumleaf.policy import Principal
from gumleaf.preservation import stored_curation
from gumleaf.repository import Repository

_MAX_TERMS = 1000


def after_all_of(history: History | None) -> datetime:
    """Another machine's clock may be ahead of this one."""
    return max([now(), *(commit.at for commit in (history.commits if history else ()))])


def with_all_its_bytes(reader: Reader, asked: Deletion) -> Deletion:
    """All that its path has held, and what was made from any of that, under whatever name."""
    while True:
        files = [file for file in _as_last_described(reader, asked) if asked.is_about(file)]
        if (digests := {file.sha256 for file in files}) <= set(asked.digests):
            return asked.model_copy(update={"files": len({file.path for file in files if file.role == "content"})})
        asked = asked.model_copy(update={"digests": tuple(sorted(digests.union(asked.digests)))})


def _as_last_described(reader: Reader, asked: Deletion) -> Iterator[FileRecord]:
    """A revision writes no file list, and may still be the first to say what a file was made from."""
    for first in (commit for commit in rewriting.seen_by(asked, reader.history) if commit.is_a_version):
        reader.require_links(first)
        listing, last = reader.files(first), reader.history.select(first.version) or first
        if not last.has_the_mets_of(first):
            (lineage := Lineage(listing)).read(PlacedMets(reader.mets(last), stored_curation.content_of(reader, last)))
            listing = lineage.applied(listing)
        yield from listing


def with_its_rights(repository: Repository, reader: Reader | None, loss: Loss | None, asked: Deletion) -> Deletion:
    """They come back with what is deleted, if that is ever accepted again."""
    known = stored_curation.inherited(repository, asked.asset_id, reader, loss)
    standing = (one for one in known.restrictions if not one.is_over(now().date()))
    own = (one for one in standing if asked.is_of_the_whole or (one.path and asked.covers(one.path, one.sha256, 1)))
    terms = {
        Term(since=one.since, until=one.until, sha256=one.sha256, hides=one.hides)
        for one in own
        if one.sha256 or not one.path
    }
    if len(terms) > _MAX_TERMS:  # The record must stay small, so one term on the whole stands for them all.
        last = max(one.until or date.max for one in terms)
        terms = {Term(since=None, until=None if last == date.max else last, hides=any(one.hides for one in terms))}
    asked = asked.model_copy(update={"terms": tuple(sorted(terms, key=str))})
    if not asked.is_of_the_whole:
        return asked
    place = {"collection": known.collection, "audience": known.audience}
    return asked.model_copy(update=place | {"known_to": _widest_audience(repository, asked.asset_id)})


def _widest_audience(repository: Repository, asset_id: str) -> Audience:
    a_reader = Principal.of(Actor("", role="reader"), repository.settings)
    with repository.catalogue.reading() as connection:
        is_known = lookup.allows(connection, policy.visible(a_reader), Action.KNOW, asset_id)
        return lookup.audience_of(connection, policy.visible(a_reader), asset_id) if is_known else "staff"
