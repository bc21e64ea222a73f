"""Transactions of a job's item that is done again unless a later transaction records it as done.

They do not wait for the disk. Both databases log in order, so that later one flushes them, and a power cut before it
only makes the catalogue a moment older.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from gumleaf.catalogue import sqlite_connections
from gumleaf.catalogue.database import Catalogue, Connection


@contextmanager
def writing(catalogue: Catalogue) -> Iterator[Connection]:
    with sqlite_connections.unflushed(), catalogue.writing() as connection:
        if catalogue.is_postgres:
            connection.exec_driver_sql("SET LOCAL synchronous_commit = off")
        yield connection
