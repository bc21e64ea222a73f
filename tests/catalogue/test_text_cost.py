"""What a search of text costs, counted in SQLite's own steps."""

import itertools

import pytest
from sqlalchemy import insert, select

from gumleaf.catalogue import search, tables, texts
from gumleaf.policy import Principal, visible
from tests.support.packages import native

READER = visible(Principal(role="reader", default_audience="readers"))


def add_assets(connection, word, assets, files):
    """Copies of the stored one. Each file has the word, and every other file is restricted."""
    asset, commit, file = (
        dict(connection.execute(select(table)).first()._mapping)
        for table in (tables.assets, tables.commits, tables.files)
    )
    for id in (f"{word}-{number}" for number in range(assets)):
        connection.execute(insert(tables.assets), asset | {"asset_id": id, "external_id": id})
        connection.execute(insert(tables.commits), commit | {"asset_id": id})
        own = [{"asset_id": id, "path": f"{n}", "position": n, "sha256": f"{id}-{n}"} for n in range(files)]
        connection.execute(insert(tables.files), [file | one for one in own])
        closed = [one | {"key": "k", "reason": "", "by": "", "is_lifted": False, "hides": False} for one in own[::2]]
        connection.execute(insert(tables.restrictions), closed)
        texts.Rows(entries=[row for one in own for row in texts.rows_for(id, one["sha256"], word)]).write(
            connection, id
        )


def steps_to_find(connection, word, assets):
    steps = itertools.count()
    connection.connection.set_progress_handler(lambda: next(steps) < 0, 100)
    assert [hit.path for hit in search.search(connection, READER, word, search.Filters(), None)] == ["1"] * assets
    return next(steps)


@pytest.mark.parametrize(("few", "many"), [((1, 100), (1, 400)), ((40, 2), (160, 2))])
def test_it_grows_no_faster_than_the_files_and_assets_that_are_found(site, few, many):
    site.store(native())
    with site.repository.catalogue.writing() as connection:
        add_assets(connection, "gannet", *few)
        add_assets(connection, "fulmar", *many)
        assert steps_to_find(connection, "fulmar", many[0]) < 5 * steps_to_find(connection, "gannet", few[0])
