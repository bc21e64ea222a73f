"""Writes a virus into the storage of every asset that has its bytes, so that it is withheld without a catalogue."""

from gumleaf.aip import findings
from gumleaf.aip.history import FINDINGS, History, next_in_place
from gumleaf.aip.reader import Reader
from gumleaf.base.problems import isolated
from gumleaf.base.spill import Spool
from gumleaf.base.streams import sha256
from gumleaf.base.version import SOFTWARE
from gumleaf.catalogue import scans
from gumleaf.model.findings import Finding, extension_of
from gumleaf.preservation import cataloguing, recovery
from gumleaf.repository import Repository, asset_lock
from gumleaf.storage import commits
from gumleaf.storage.attempts import Attempt
from gumleaf.storage.commits import Written
from gumleaf.storage.locations import Locations

_REASON = "A scan has found a virus in the same bytes elsewhere"


def write_down(repository: Repository) -> None:
    """An asset that is busy, or cannot be written to, is left for the next call."""
    catalogue = repository.catalogue
    with catalogue.reading() as connection:
        infected = scans.infected_files(connection)
    for asset_id, files in infected.items():
        key, state = f"infections of {asset_id}", sha256([str(sorted(files)).encode()])
        if catalogue.fact(key) == state:
            continue
        with isolated([]), catalogue.try_lock(asset_lock(asset_id)) as is_free:
            if is_free:
                _write(repository, asset_id, files)
                catalogue.set_fact(key, state)


def _write(repository: Repository, asset_id: str, files: list[scans.Infected]) -> None:
    (locations := repository.locations()).require_own()
    if (history := recovery.settle(repository, locations, asset_id)) is None or history.is_deleted:
        return
    written = findings.infected_digests(Reader(locations, history), history.commits, set())
    lacking = {(one.sha256, extension_of(one.path)): one.at for one in files if one.sha256 not in written}
    found = Spool(
        Finding(
            sha256=digest, extension=ending, check="virus", verdict="infected", reason=_REASON, tool=SOFTWARE, at=at
        )
        for (digest, ending), at in lacking.items()
    )
    if found:
        commit_findings(repository, locations, history, found, SOFTWARE)


def commit_findings(
    repository: Repository, locations: Locations, history: History, found: Spool[Finding], user: str
) -> None:
    attempt = Attempt.new(history.asset_id, history.head.number + 1, "findings")
    payloads, version = {FINDINGS: Written(findings.dump(found))}, next_in_place(history, "findings", user)
    with_parity = repository.settings.storage.parity
    inventory = commits.commit(locations, history.inventory, attempt, payloads, version, with_parity=with_parity)
    cataloguing.catch_up(repository, locations, History.of(inventory))
    commits.close(locations, attempt)
