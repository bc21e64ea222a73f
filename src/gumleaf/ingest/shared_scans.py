"""What the scan of a SIP says about the same bytes in storage."""

from gumleaf import policy
from gumleaf.base.problems import Code, Problem
from gumleaf.base.spill import DiskDict
from gumleaf.catalogue import lookup, scans
from gumleaf.checks.viruses import Scan
from gumleaf.model import ids
from gumleaf.model.actions import Action
from gumleaf.policy import Principal
from gumleaf.preservation import downloads, infections
from gumleaf.repository import Repository

_MAX_NAMED = 10


def share_viruses(repository: Repository, sender: Principal, scan: Scan) -> list[Problem]:
    """Marks the stored twins of infected files, and clears those that are now found clean. Returns warnings."""
    with repository.catalogue.reading() as connection:
        suspected = scans.infected_digests(connection)
    if not (suspected or scan.viruses):
        return []
    _share_clean(repository, scan, suspected)
    infected = DiskDict((one.sha256, "infected") for _, one in scan.files.pairs() if one.verdict == "infected")
    if not infected:
        return []
    detail = f"In another package: {next(iter(scan.viruses)).message.partition('. ')[0]}."
    with repository.catalogue.writing() as connection:
        holders = scans.record(connection, infected, scan.engine, detail)
    for holder in holders:
        downloads.remove(repository, ids.asset_id(holder))
    infections.write_down(repository)
    with repository.catalogue.reading() as connection:
        scope = policy.visible(sender)
        holders = [one for one in holders if lookup.allows(connection, scope, Action.SEE_HISTORY, ids.asset_id(one))]
    named = ", ".join(holders[:_MAX_NAMED]) + (" and more" if holders[_MAX_NAMED:] else "")
    message = f"The same bytes are stored already, in {named}. They are now marked as infected there."
    return [Problem(Code.VIRUS_FOUND, "", message)] if holders else []


def share_with_asset(repository: Repository, scan: Scan, asset_id: str) -> None:
    """Files that were stored unscanned have been scanned after all, if the SIP has the same bytes."""
    if scan.files:
        with repository.catalogue.reading() as connection:
            unscanned = scans.unscanned_digests(connection, asset_id)
        _share_clean(repository, scan, unscanned)


def _share_clean(repository: Repository, scan: Scan, wanted: DiskDict[None]) -> None:
    if not wanted:
        return
    scanned = (one for _, one in scan.files.pairs() if one.verdict == "clean" and one.sha256 in wanted)
    if clean := DiskDict((one.sha256, "clean") for one in scanned):
        with repository.catalogue.writing() as connection:
            scans.record(connection, clean, scan.engine, "The same bytes were scanned in another package.")
