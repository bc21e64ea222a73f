"""Empty databases, made once and then copied. The demo, the tour and the tests of upgrades still migrate their own."""

import fcntl
import shutil
import sqlite3
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from tests.support.servers import SERVICES


def give_prefect_its_database(home):
    from gumleaf.base.home import Home
    from gumleaf.service.secret_files import private_folder
    from gumleaf.service.server import Server

    SERVICES.mkdir(exist_ok=True)
    empty = SERVICES / f"prefect-{version('prefect')}.db"
    with open(SERVICES / "prefect.lock", "w") as lock, tempfile.TemporaryDirectory() as folder:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not empty.exists():
            (server := Server(Home.at(folder), temporary=True)).wait_until_ready()
            server.stop()
            with (
                closing(sqlite3.connect(f"{folder}/prefect/prefect.db")) as made,
                closing(sqlite3.connect(new := empty.with_suffix(".new"))) as copy,
            ):
                made.backup(copy)
            new.rename(empty)
    shutil.copy(empty, private_folder(Home.at(home).make()) / "prefect.db")


def copy_the_first_catalogue(patch):
    from gumleaf.catalogue.database import Catalogue

    migrate, first = Catalogue._migrate, []

    def migrate_or_copy(catalogue):
        file = Path(catalogue.name)
        is_new = not catalogue.is_postgres and file.exists() and not file.stat().st_size
        if is_new and first:
            with catalogue.lock("migration"), closing(sqlite3.connect(file)) as new:
                if not file.stat().st_size:
                    first[0].backup(new)
                    new.execute("PRAGMA journal_mode = WAL")
            return
        migrate(catalogue)
        if is_new:
            with closing(sqlite3.connect(file)) as made:
                made.backup(copy := sqlite3.connect(":memory:", check_same_thread=False))
            first.append(copy)

    patch.setattr(Catalogue, "_migrate", migrate_or_copy)
