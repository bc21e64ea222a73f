"""What the scan of a SIP says about the same bytes in storage."""

from gumleaf.base.problems import Code, Problem
from gumleaf.catalogue import verdicts
from gumleaf.checks.viruses import Scan
from gumleaf.repository import Repository

_MAX_NAMED = 10


def share_viruses(repository: Repository, scan: Scan) -> list[Problem]:
    """Marks the stored twins of infected files, and clears those that are now found clean. Returns warnings."""
    infected = {scan.digests[path]: reply.note for path, reply in scan.replies.items() if reply.verdict == "infected"}
    with repository.catalogue.reading() as connection:
        suspected = verdicts.infected_digests(connection)
    _share_clean(repository, scan, suspected - infected.keys())
    if not infected:
        return []
    found = ", ".join(sorted(set(infected.values()))[:_MAX_NAMED])
    with repository.catalogue.writing() as connection:
        holders = verdicts.record(
            connection, dict.fromkeys(infected, "infected"), scan.engine, f"A scan of another package found {found}."
        )
    named = ", ".join(holders[:_MAX_NAMED]) + (" and more" if holders[_MAX_NAMED:] else "")
    message = f"The same bytes are stored already, in {named}. They are now marked as infected there."
    return [Problem(Code.VIRUS_FOUND, "", message)] if holders else []


def share_with_asset(repository: Repository, scan: Scan, asset_id: str) -> None:
    """Files that were stored unscanned have been scanned after all, if the SIP has the same bytes."""
    if scan.replies:
        with repository.catalogue.reading() as connection:
            unscanned = verdicts.unscanned_digests(connection, asset_id)
        _share_clean(repository, scan, unscanned)


def _share_clean(repository: Repository, scan: Scan, wanted: set[str]) -> None:
    if not wanted:
        return
    clean = wanted.intersection(scan.digests[path] for path, reply in scan.replies.items() if reply.verdict == "clean")
    if clean:
        with repository.catalogue.writing() as connection:
            detail = "The same bytes were scanned in another package."
            verdicts.record(connection, dict.fromkeys(clean, "clean"), scan.engine, detail)
