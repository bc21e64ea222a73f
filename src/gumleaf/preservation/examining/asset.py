"""The examination of one asset, in all its versions."""

from itertools import chain
from pathlib import Path

from gumleaf.aip import findings
from gumleaf.aip.history import Commit
from gumleaf.aip.reader import Reader
from gumleaf.base.problems import Code, Damage, Problem, first_of, isolated, rejection
from gumleaf.base.spill import Spool
from gumleaf.catalogue import examinations, repeatable, scans, texts
from gumleaf.model.findings import ExamineResult
from gumleaf.preservation import downloads, infections, recovery, stored_curation
from gumleaf.preservation.examining.comparing import Differences
from gumleaf.preservation.examining.examiner import Examiner, Tools
from gumleaf.preservation.examining.indexing import Indexer
from gumleaf.repository import Repository


def examine(repository: Repository, asset_id: str, tools: Tools, work: Path, user: str) -> ExamineResult:
    """The caller holds the asset's lock."""
    locations = repository.locations()
    # While a location is away nothing can be stored, but a virus can still be found and withheld.
    is_writable = not (locations.down or locations.shared)
    history = recovery.settle(repository, locations, asset_id) if is_writable else repository.find(locations, asset_id)
    if history is None or history.is_deleted:
        raise rejection(Code.DELETED, "The asset has been deleted.")
    if not is_writable:
        stored_curation.catalogue_if_unread(repository, asset_id)
    with repository.catalogue.reading() as connection:
        indexer = Indexer(repository, asset_id, tools.text_readers, texts.readings(connection, asset_id))
    reads_text = repository.settings.examine.index_text
    reader, differences, failures = Reader(locations, history), Differences(), list[Problem]()
    examiner = Examiner(repository, reader, tools, work / "files", indexer if reads_text else None)
    later = findings.Later(reader)
    for commit in (commit for commit in reversed(history.commits) if commit.is_a_version):
        with isolated(failures):
            listing = Spool(later.applied(reader.files(commit), commit))
            is_format_1 = _may_be_format_1(reader, commit)
            try:
                examiner.at(commit, listing)
            finally:  # What was found before something failed still counts.
                differences.add(commit.version, listing, examiner.found, is_format_1=is_format_1)
    with isolated(failures):
        if differences.findings:
            infections.commit_findings(repository, locations, history, differences.findings, user)
    _share_verdicts(repository, asset_id, examiner)
    is_complete = not (failures or examiner.problems)
    with repeatable.writing(repository.catalogue) as connection:
        examinations.record(connection, asset_id, history.head.version, tools.fingerprint if is_complete else "")
        texts.remove(connection, asset_id, () if reads_text else indexer.known)
        texts.note_whether_all_is_read(connection, asset_id)
    return ExamineResult(
        external_id=history.external_id,
        asset_id=asset_id,
        outcome="unchecked" if not is_complete else "changed" if differences.findings else "unchanged",
        files=examiner.files,
        bytes=examiner.bytes,
        scanned=tools.scans,
        texts_indexed=indexer.texts_indexed,
        change_count=len(differences.findings),
        changes=differences.changes,
        problems=first_of(chain(failures, differences.problems, examiner.problems)),
        warnings=first_of(chain(reader.warnings, examiner.warnings)),
    )


def _may_be_format_1(reader: Reader, commit: Commit) -> bool:
    """A damaged record must not keep whole files from being scanned."""
    try:
        return reader.record(commit).format_version == 1
    except Damage:
        return True


def _share_verdicts(repository: Repository, asset_id: str, examiner: Examiner) -> None:
    """Where the catalogue still disagrees: the commit has failed, or it had a verdict from another asset."""
    with repository.catalogue.reading() as connection:
        suspected = scans.infected_among(connection, asset_id)
    noted = (one for _, found in examiner.found.pairs() for one in found if one.verdict in ("clean", "infected"))
    of_note = [one for one in noted if one.verdict == "infected" or one.sha256 in suspected]
    if not of_note:
        return
    news = {one.sha256: one.verdict for one in of_note if (one.verdict == "infected") != (one.sha256 in suspected)}
    with repository.catalogue.writing() as connection:
        if news:
            scans.record(connection, news, of_note[0].tool, "Found by an examination.")
        holders = scans.holders_of(connection, [one.sha256 for one in of_note if one.verdict == "infected"])
    for holder in holders:
        downloads.remove(repository, holder)
    if holders:
        infections.write_down(repository)
