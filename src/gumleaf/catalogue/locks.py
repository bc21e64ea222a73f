"""Named locks that a dead process cannot keep: file locks, and session locks in PostgreSQL."""

import fcntl
import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from sqlalchemy import Connection, func, select
from sqlalchemy.exc import DBAPIError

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


def try_session_lock(connection: Connection, name: str) -> Release | None:
    """Takes the connection over, and closes it with the lock."""
    key = int.from_bytes(hashlib.sha256(f"gumleaf:{name}".encode()).digest()[:8], signed=True)
    connection.execution_options(isolation_level="AUTOCOMMIT")
    try:
        taken = connection.scalar(select(func.pg_try_advisory_lock(key)))
    except BaseException:
        connection.invalidate()
        raise
    if not taken:
        connection.close()
        return None

    def release() -> None:
        try:
            connection.execute(select(func.pg_advisory_unlock(key)))
        except DBAPIError:
            connection.invalidate()  # The lock went with the session.
        finally:
            connection.close()

    return release
