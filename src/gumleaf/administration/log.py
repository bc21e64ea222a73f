"""The log of audits, retrievals, decisions and deletions."""

from gumleaf.catalogue import log
from gumleaf.model.log import LogEntry
from gumleaf.repository import Repository


def record(repository: Repository, entry: LogEntry) -> None:
    """Raises a SystemFault if the entry could not be kept."""
    with repository.catalogue.writing() as connection:
        log.add(connection, entry)
