"""Named locks that a dead process cannot keep: file locks, and session locks in PostgreSQL."""

import fcntl
import hashlib
import os
import secrets
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection, Engine, TextClause, select, text
from sqlalchemy.exc import DBAPIError

from gumleaf.catalogue.tables import lock_holders

Release = Callable[[], None]


def try_file_lock(folder: Path, name: str) -> Release | None:
    folder.mkdir(exist_ok=True)
    path = folder / hashlib.sha256(name.encode()).hexdigest()[:32]
    while True:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.path.samestat(os.fstat(descriptor), os.stat(path)):
                break
        except BlockingIOError:
            os.close(descriptor)
            return None
        except FileNotFoundError:
            pass
        os.close(descriptor)  # Its last holder removed the file between our open and our lock.

    def release() -> None:
        path.unlink(missing_ok=True)
        os.close(descriptor)

    return release


_TAKE = text(
    """INSERT INTO lock_holders (key, token) SELECT :key, :token WHERE CASE
        WHEN now() < pg_postmaster_start_time() + make_interval(secs => :grace)
            AND EXISTS (SELECT FROM lock_holders WHERE key = :key) THEN false
        ELSE pg_try_advisory_lock(:key) END
    ON CONFLICT (key) DO UPDATE SET token = excluded.token RETURNING true"""
)
_TAKE_AGAIN = text("SELECT pg_try_advisory_lock(key) FROM lock_holders WHERE key = :key AND token = :token")
_RELEASE = text(
    """WITH released AS (DELETE FROM lock_holders WHERE key = :key AND token = :token)
    SELECT set_config('synchronous_commit', 'off', true), pg_advisory_unlock(:key)"""
)


def key_of(name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"gumleaf:{name}".encode()).digest()[:8], signed=True)


class SessionLock:
    """PostgreSQL frees it with its session, of which a holder that is cut off learns nothing.

    So each holder also writes a token of its own, in place of the one before. While that stands, nobody else has had
    the lock, and after a restart of the server the holder has a few seconds in which only it can take the lock again.
    """

    def __init__(self, engine: Engine, name: str, silence_seconds: float) -> None:
        self._engine, self._silence = engine, silence_seconds
        self.name, self.key, self.token = name, key_of(name), secrets.randbits(63)
        self._values = {"key": self.key, "token": self.token}
        self._connection: Connection | None = None
        self._using, self._released = threading.Lock(), threading.Event()

    def take(self, connection: Connection) -> bool:
        """Takes the connection over, and closes it with the lock."""
        if not self._hold(connection, _TAKE, grace=self._silence / 4):
            return False
        threading.Thread(target=self._keep, daemon=True).start()
        return True

    def release(self) -> None:
        self._released.set()
        with self._using:
            if connection := self._connection:
                try:
                    connection.execute(_RELEASE, self._values)
                except DBAPIError:
                    connection.invalidate()  # The lock went with the session.
                finally:
                    connection.close()

    def _hold(self, connection: Connection, statement: TextClause, **values: float) -> bool:
        try:
            is_taken = connection.execution_options(isolation_level="AUTOCOMMIT").scalar(
                statement, self._values | values
            )
        except BaseException:
            connection.invalidate()
            raise
        if is_taken:
            self._connection = connection
        else:
            connection.close()
        return bool(is_taken)

    def _keep(self) -> None:
        while not self._released.wait(self._silence / 20):
            with self._using, suppress(DBAPIError):
                if not (self._released.is_set() or self._is_connected()):
                    self._hold(self._engine.connect(), _TAKE_AGAIN)

    def _is_connected(self) -> bool:
        if connection := self._connection:
            try:
                connection.execute(select(1))
            except DBAPIError:
                connection.invalidate()
                connection.close()
                self._connection = None
        return self._connection is not None


def lost_among(connection: Connection, held: Sequence[SessionLock]) -> list[SessionLock]:
    """In a transaction, nobody can take the others until that has ended."""
    query = select(lock_holders.c.token).where(lock_holders.c.key.in_([one.key for one in held]))
    standing = set(connection.scalars(query.with_for_update(read=True)))
    return [one for one in held if one.token not in standing]
