"""The connection to SQLite or PostgreSQL: transactions, locks, migrations and a few remembered facts."""

import os
import socket
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    Column,
    Connection,
    Engine,
    Insert,
    NullPool,
    Select,
    Table,
    bindparam,
    create_engine,
    event,
    func,
    literal,
    make_url,
    select,
    text,
    tuple_,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DatabaseError, DBAPIError, InterfaceError, OperationalError

from gumleaf.base.home import Home
from gumleaf.base.problems import Code, fault
from gumleaf.base.progress import Meter
from gumleaf.base.settings import CatalogueSettings
from gumleaf.base.space import require_room
from gumleaf.catalogue import locks, sqlite_connections, tables
from gumleaf.storage.ownership import Place

__all__ = ["REVISION", "Catalogue", "Connection", "in_pages", "sqlite_path", "upsert"]

REVISION = "0003"
_PAGE = 2000
# A session that holds a lock is idle for as long as the work takes. Servers before version 14 lack the setting.
_NO_IDLE_TIMEOUT = "SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'idle_session_timeout'"
# The policy's many subqueries look costly to the planner, which would then compile for seconds to save milliseconds.
_NO_JIT = "SET jit = off"
_SECONDS_FOR_A_RESTART = 30
_FACT = select(tables.facts.c.value).where(tables.facts.c.key == bindparam("key"))
_HAS_A_REVISION = {
    True: "SELECT to_regclass('alembic_version')",
    False: "SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'",
}


@cache
def _engine(url: URL, silence_seconds: int) -> Engine:
    if url.get_backend_name() == "postgresql":
        # Both sides end a session whose other side has been silent for that long. Its locks go with it.
        probing = {"idle": silence_seconds // 2, "interval": silence_seconds // 6, "count": 3}
        timeout = {"tcp_user_timeout": silence_seconds * 1000}
        ours = {f"keepalives_{name}": value for name, value in probing.items()} | timeout
        theirs = {f"tcp_keepalives_{name}": value for name, value in probing.items()} | timeout
        engine = create_engine(
            url, pool_pre_ping=True, max_overflow=-1, hide_parameters=True, connect_args={"connect_timeout": 10} | ours
        )

        @event.listens_for(engine, "connect")
        def set_up(connection: Any, _record: object) -> None:
            statements = [*(f"SET {name} = {value}" for name, value in theirs.items()), _NO_IDLE_TIMEOUT, _NO_JIT]
            connection.execute("; ".join(statements), prepare=False)
            connection.commit()

        os.register_at_fork(after_in_child=partial(engine.dispose, close=False))  # Its sessions are the parent's.
        return engine
    connect = partial(sqlite_connections.connect, str(url.database))
    engine = create_engine(url, poolclass=NullPool, hide_parameters=True, creator=connect)

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        own: Any = connection.connection.driver_connection
        if (mode := connection.get_execution_options().get("begin", "DEFERRED")) == "DEFERRED":
            own.execute("BEGIN")  # It touches no file, and so has no error for SQLAlchemy to translate.
        elif mode:
            if not own.has_written:  # The default cache of 2 MB would spill the indexes of a large asset over and over.
                connection.exec_driver_sql("PRAGMA cache_size = -96000")
                own.has_written = True
            connection.exec_driver_sql(f"BEGIN {mode}")

    return engine


def _url(settings: CatalogueSettings, home: Home) -> URL:
    try:
        url = make_url(settings.url.get_secret_value() if settings.url else "sqlite:///catalogue.db")
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return URL.create("sqlite", database=str(home.resolve(url.database or "")))
    raise fault(
        Code.SETTINGS_INVALID, "Use postgresql://user:password@host/database or sqlite:///path.", "catalogue.url"
    )


def sqlite_path(settings: CatalogueSettings, home: Home) -> Path | None:
    url = _url(settings, home)
    return Path(str(url.database)) if url.get_backend_name() == "sqlite" else None


class Catalogue:
    def __init__(self, settings: CatalogueSettings, home: Home) -> None:
        url = _url(settings, home)
        self.is_postgres = url.get_backend_name() == "postgresql"
        self.name = (
            f"postgresql://{url.host or ''}:{url.port or 5432}/{url.database}"
            if self.is_postgres
            else str(url.database)
        )
        self.home = Place.of_home(str(home.path))
        self._lock_timeout, self._silence_seconds = settings.lock_timeout, settings.silence_seconds
        self._held: set[locks.SessionLock] = set()
        self._locks = home.path / "locks" if self.is_postgres else Path(self.name).parent / "locks"
        self._waits_for_a_restart = False
        try:
            self.engine = _engine(url, settings.silence_seconds)
        except ImportError:
            raise fault(
                Code.CATALOGUE_UNAVAILABLE, "PostgreSQL needs gumleaf's extra `postgres`. Install it."
            ) from None
        if not self.is_postgres and not os.path.lexists(self.name):
            with suppress(OSError):  # SQLite would let every user read it. It reports what is wrong with the path.
                Path(self.name).touch(0o640)
        if self._revision() != REVISION:
            self._migrate()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._translated(), self._connect() as connection:
            # PostgreSQL gives each statement its own snapshot anyway, so a transaction would only add two round trips.
            yield connection.execution_options(isolation_level="AUTOCOMMIT") if self.is_postgres else connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        # A deferred SQLite transaction that starts to write fails at once where an immediate one waits its turn.
        with (
            self._translated(),
            self._connect().execution_options(begin="IMMEDIATE") as connection,
            connection.begin(),
        ):
            self._require_locks(connection)
            yield connection

    @contextmanager
    def outside_a_transaction(self) -> Iterator[Connection]:
        options = {"isolation_level": "AUTOCOMMIT"} if self.is_postgres else {"begin": ""}
        with self._translated(), self.engine.connect().execution_options(**options) as connection:
            yield connection

    def require_locks(self) -> None:
        """Before a write elsewhere. Raises if another process has had one of the locks that this object holds."""
        if self._held:
            with self.reading() as connection:
                self._require_locks(connection)

    def _require_locks(self, connection: Connection) -> None:
        held = list(self._held)
        for lost in locks.lost_among(connection, held) if held else ():
            if lost in self._held:  # Another thread may have let go of it meanwhile.
                message = f"This process was cut off from the catalogue, and another has taken over {lost.name}."
                raise fault(Code.INTERRUPTED, message)

    @contextmanager
    def try_lock(self, name: str) -> Iterator[bool]:
        """On PostgreSQL a file lock goes with it, so that within this machine even a lost session frees nothing."""
        with ExitStack() as held:
            local_name = f"{name} in {self.name} on {socket.gethostname()}" if self.is_postgres else name
            if release := locks.try_file_lock(self._locks, local_name):
                held.callback(release)
            is_taken = release is not None
            if is_taken and self.is_postgres:
                lock = locks.SessionLock(self.engine, name, self._silence_seconds)
                with self._translated():
                    is_taken = lock.take(self._connect())
                if is_taken:
                    held.callback(lock.release)
                    self._held.add(lock)
                    held.callback(self._held.discard, lock)
                else:
                    held.close()
            yield is_taken

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        deadline, pause = time.monotonic() + self._lock_timeout, 0.005
        while True:
            with self.try_lock(name) as taken:
                if taken:
                    yield
                    return
            if time.monotonic() >= deadline:
                raise fault(
                    Code.BUSY, f"Another process has held {name} for longer than catalogue.lock_timeout. Try again."
                )
            Meter("Waiting for another writer")
            time.sleep(pause := min(pause * 2, 0.2))

    def fact(self, key: str) -> str | None:
        with self.reading() as connection:
            value: str | None = connection.scalar(_FACT, {"key": key})
        return value

    def set_fact(self, key: str, value: str) -> None:
        with self.writing() as connection:
            upsert(connection, tables.facts, {"key": key, "value": value})

    def _connect(self) -> Connection:
        """Work that has begun waits for PostgreSQL to restart. Once it has waited in vain, it fails at once."""
        deadline = time.monotonic() + (_SECONDS_FOR_A_RESTART if self._waits_for_a_restart else 0)
        while True:
            try:
                connection = self.engine.connect()
            except OperationalError:
                if time.monotonic() >= deadline:
                    self._waits_for_a_restart = False
                    raise
                time.sleep(0.2)
            else:
                self._waits_for_a_restart = self.is_postgres
                return connection

    def _revision(self) -> str | None:
        with self.reading() as connection:
            if not connection.exec_driver_sql(_HAS_A_REVISION[self.is_postgres]).scalar():
                return None
            revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
        if revision and revision > REVISION:
            message = f"The catalogue has format version {revision}, which a newer gumleaf wrote. Upgrade gumleaf."
            raise fault(Code.FORMAT_TOO_NEW, message, self.name)
        return revision

    def _migrate(self) -> None:
        from alembic import command
        from alembic.config import Config

        # On PostgreSQL, `lock` needs a table that may be yet to come.
        with nullcontext() if self.is_postgres else self.lock("migration"):
            if not self.is_postgres:
                with self._translated(), self.engine.connect().execution_options(begin="") as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            with self.writing() as connection:
                if self.is_postgres:
                    connection.execute(select(func.pg_advisory_xact_lock(locks.key_of("migration"))))
                config = Config(attributes={"connection": connection})
                config.set_main_option("script_location", "gumleaf.catalogue:migrations")
                command.upgrade(config, "head")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            cause = " ".join(str(error.orig).split())
            if getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
                raise fault(Code.DISK_FULL, "The catalogue's disk is full. Free some space.", self.name) from None
            if isinstance(error, OperationalError | InterfaceError):
                if not self.is_postgres:  # Without room for its shared memory file, SQLite says "disk I/O error".
                    require_room(Path(self.name).parent)
                raise fault(Code.CATALOGUE_UNAVAILABLE, f"The catalogue failed: {cause}", self.name) from None
            if type(error) is DatabaseError:
                message = f"The catalogue is damaged: {cause}. Run `gumleaf recover`."
                raise fault(Code.CATALOGUE_UNAVAILABLE, message, self.name) from None
            raise


def in_pages(catalogue: Catalogue, query: Select[*tuple[Any, ...]], *order: Column[Any]) -> Iterator[Any]:
    """The rows of a query in an order that is unique, with no transaction open between pages."""
    page = query.add_columns(*order).order_by(*order).limit(_PAGE)
    following = page
    while True:
        with catalogue.reading() as connection:
            rows = connection.execute(following).all()
        yield from rows
        if len(rows) < _PAGE:
            return
        last = (literal(value, column.type) for value, column in zip(rows[-1][-len(order) :], order, strict=True))
        following = page.where(tuple_(*order) > tuple_(*last))


def upsert(connection: Connection, table: Table, *rows: Mapping[str, Any], keep: tuple[str, ...] = ()) -> None:
    """Inserts rows, or updates them but for the columns to `keep`."""
    changing = tuple(name for name in rows[0] if name not in keep)
    connection.execute(_upserting(connection.dialect.name, table, changing), rows)


@cache
def _upserting(dialect: str, table: Table, changing: tuple[str, ...]) -> Insert:
    statement = (postgresql if dialect == "postgresql" else sqlite).insert(table)
    changes = {name: statement.excluded[name] for name in changing}
    made: Insert = statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes)
    return made
