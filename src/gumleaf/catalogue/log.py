"""The log, as the catalogue has it."""

import attrs
from sqlalchemy import Connection, insert

from gumleaf.catalogue.tables import log
from gumleaf.model.log import LogEntry


def add(connection: Connection, entry: LogEntry) -> None:
    connection.execute(insert(log), attrs.asdict(entry))
