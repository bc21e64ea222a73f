"""What a deletion is about, as its maker sees the asset now: its commits, its bytes, and the rights on those."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import partial
from pathlib import Path
from zipfile import ZipFile

from gumleaf import policy
from gumleaf.aip import earlier_values, ranged, rewriting
from gumleaf.aip.deleted_litter import DeletedLitter
from gumleaf.aip.earlier_values import EarlierValues
from gumleaf.aip.history import ATTACHMENTS, History
from gumleaf.aip.lineage import Lineage
from gumleaf.aip.loss import Loss
from gumleaf.aip.reader import Reader, temporary_mets
from gumleaf.base import spill
from gumleaf.base.clock import now
from gumleaf.base.problems import ContentError
from gumleaf.base.streams import chunks_of, write_file
from gumleaf.catalogue import lookup
from gumleaf.curation.deletion_paths import with_its_moves
from gumleaf.metadata.content import PlacedMets
from gumleaf.model.actions import Action
from gumleaf.model.actors import Actor
from gumleaf.model.curation import Audience
from gumleaf.model.deletions import Deletion, Term, mark_of, mark_of_value
from gumleaf.model.files import FileRecord
from gumleaf.model.known_names import KnownNames
from gumleaf.model.names import is_litter
from gumleaf.model.symlinks import named_by
from gumleaf.policy import Principal
from gumleaf.preservation import stored_curation
from gumleaf.repository import Repository

_MAX_TERMS = 1000


def after_all_of(history: History | None) -> datetime:
    """Another machine's clock may be ahead of this one."""
    return max([now(), *(commit.at for commit in (history.commits if history else ()))])


def with_all_its_bytes(reader: Reader, asked: Deletion) -> Deletion:
    """All that its path has held, what was made from any of that, under whatever name, and the litter of all these.

    Litter that is no content goes by its path alone, since that of many files has the same bytes.
    """
    asked = with_its_moves(reader, asked)
    while True:
        files, has_litter = list[FileRecord](), False
        for file in (file for file in _as_last_described(reader, asked) if file.role != "folder"):
            has_litter = has_litter or is_litter(file.path)
            if asked.is_about(file) and not (file.role == "provenance" and is_litter(file.path)):
                files.append(file)
        if not (digests := {file.sha256 for file in files}) <= set(asked.digests):
            asked = asked.model_copy(update={"digests": tuple(sorted(digests.union(asked.digests)))})
        elif has_litter and not (marks := set(_its_litter(reader, asked))) <= set(asked.litter):
            asked = asked.model_copy(update={"litter": tuple(sorted(marks.union(asked.litter)))})
        else:
            going = {file.path for file in files if file.role == "content"}
            return _with_links_to_its_twins(reader, asked, going).model_copy(update={"files": len(going)})


def _its_litter(reader: Reader, asked: Deletion) -> Iterator[str]:
    litter = DeletedLitter(asked)
    for commit in rewriting.versions_seen_by(asked, reader.history):
        litter.enter(commit, listing := reader.files(commit))
        kinds = {"content": None, "provenance": reader.record(commit).package_kind}
        going = (file for file in listing if file.role in kinds and litter.goes(file.path, kinds[file.role]))
        yield from (mark_of(file.path, file.sha256) for file in going)


def with_the_values_that_name(reader: Reader, asked: Deletion, hidden: Sequence[str]) -> Deletion:
    """Only those that the latest revision no longer has."""
    known, commits = KnownNames(hidden), rewriting.seen_by(asked, reader.history) if hidden else []
    earlier = set(filter(known.are_in, earlier_values.all_in(reader, commits[:-1])))
    earlier.difference_update(earlier_values.all_in(reader, commits[-1:] if earlier else ()))
    return asked.model_copy(update={"values": tuple(sorted(map(mark_of_value, earlier)))})


def _with_links_to_its_twins(reader: Reader, asked: Deletion, going: set[str]) -> Deletion:
    """A link that leads outside knows no bytes, so only a mark ties it to another name under which they lay."""
    others, named = {path for path in going if not asked.names(path)}, set[str]()
    for commit in rewriting.versions_seen_by(asked, reader.history) if others else ():
        for file in reader.listed(commit):
            named.update(one.path for one in named_by(file) if one.path in others)
            if file.role == "content" and not asked.is_about(file):
                others.discard(file.path)  # That name stays.
    marks = {*asked.moved_in, *(mark_of(path, "") for path in named & others)}
    return asked.model_copy(update={"moved_in": tuple(sorted(marks))})


def _as_last_described(reader: Reader, asked: Deletion) -> Iterator[FileRecord]:
    """A revision writes no file list, and may still be the first to say what a file was made from."""
    for first in rewriting.versions_seen_by(asked, reader.history):
        reader.require_links(first)
        listing, last = reader.files(first), reader.history.select(first.version) or first
        if not last.has_the_mets_of(first):
            (lineage := Lineage(listing)).read(PlacedMets(reader.mets(last), stored_curation.content_of(reader, last)))
            listing = lineage.applied(listing)
        yield from listing


def with_what_quotes_it(reader: Reader, asked: Deletion) -> Deletion:
    """For a field: what was kept beside the content as it was sent, such as the depositor's own METS or bag-info."""
    commits, digests = rewriting.seen_by(asked, reader.history), set[str]()
    earlier = EarlierValues(reader, asked)

    def note(values: list[str], digest: str, name: str, chunks: Iterator[bytes]) -> None:
        """A METS may have a value that was replaced as it came in, and so is in no revision."""
        if name.endswith("mets.xml"):
            chunks = (document := temporary_mets(chunks, name)).chunks()
            with suppress(ContentError):
                digests.update([digest] * earlier.are_in(document))
        is_quoted = earlier_values.holds_any(chunks, values)
        deque(chunks, 0)  # They are verified only at their end.
        digests.update([digest] * is_quoted)

    def note_its_members(values: list[str], digest: str, chunks: Iterator[bytes]) -> None:
        with spill.temporary_folder() as folder:
            write_file(path := Path(folder, ATTACHMENTS), chunks)
            with ZipFile(path) as attached:
                for name in attached.namelist():
                    note(values, digest, name, chunks_of(attached.open(name)))

    for commit in commits:
        listing = reader.files(commit) if commit.is_a_version else ()
        sent = [one for one in listing if one.role == "provenance" and one.stored_as != rewriting.PREMIS and one.size]
        values = earlier.in_commits([commit]) if sent or ATTACHMENTS in commit.files else []
        for file, fetch in ranged.fetches(reader, commit, sent):
            fetch(partial(note, values, file.sha256, file.path))
        if attached := commit.files.get(ATTACHMENTS):
            reader.fetch(attached, partial(note_its_members, values, attached.sha256))
    digests.difference_update(
        file.sha256 for one in commits if one.is_a_version for file in reader.files(one) if file.role == "content"
    )
    return asked.model_copy(update={"digests": tuple(sorted(digests))})


def names_of_what_quotes_it(reader: Reader, asked: Deletion) -> list[str]:
    found: dict[str, str] = {}
    for commit in rewriting.seen_by(asked, reader.history):
        for file in reader.files(commit) if commit.is_a_version else ():
            if file.role == "provenance" and file.sha256 in asked.digests:
                found.setdefault(file.sha256 + file.path, f"{file.path}, as it was sent with version {commit.version}")
        if (attached := commit.files.get(ATTACHMENTS)) and attached.sha256 in asked.digests:
            place = f"version {commit.version}, revision {commit.revision}"
            found.setdefault(attached.sha256, f"{ATTACHMENTS}, with all that was sent for {place}")
    return list(found.values())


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
