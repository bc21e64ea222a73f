"""The archives that released versions made."""

import shutil
import tarfile
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, create_engine, make_url


def thawed(site, format_version, postgresql=None):
    """The site, with that archive as its home. Given an empty database, the catalogue is moved there unmigrated."""
    shutil.rmtree(site.home)
    with tarfile.open(Path(__file__).with_name(f"format-{format_version}.tar.gz")) as archive:
        archive.extractall(site.folder, filter="data")
    site.configure(storage__locations=["./storage", "./second"], inbox__settle_seconds=0)
    if postgresql:
        _move(site.home / "catalogue.db", postgresql)
        site.configure(catalogue__url=postgresql).relocate()  # It was frozen under another path.
    return site


def _move(file, url):
    source = create_engine(f"sqlite:///{file}")
    target = create_engine(make_url(url).set(drivername="postgresql+psycopg"))
    with source.connect() as old, target.begin() as new:
        config = Config(attributes={"connection": new})
        config.set_main_option("script_location", "gumleaf.catalogue:migrations")
        command.upgrade(config, old.exec_driver_sql("SELECT version_num FROM alembic_version").scalar())
        (found := MetaData()).reflect(old, only=lambda name, _: not name.startswith(("alembic_", "entries_words")))
        for name, table in found.tables.items():
            if rows := old.execute(table.select()).mappings().all():
                new.execute(table.insert(), rows)
            if name in ("entries", "events", "log"):
                new.exec_driver_sql(f"SELECT setval('{name}_id_seq', max(id)) FROM {name}")
    source.dispose()
    target.dispose()
    file.unlink()
