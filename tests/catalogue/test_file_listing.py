import csv
import hashlib
import io
import json

import pytest
from typer.testing import CliRunner

from gumleaf import UnknownAsset, UsageError
from gumleaf.catalogue import database as databases
from gumleaf.catalogue import paging
from gumleaf.cli import app
from tests.support.packages import native

SAME, PAGE = b"The same words.\n", b"<!DOCTYPE html><html><head></head><body>Page</body></html>\n"


def places(files):
    return [(file.external_id, file.path) for file in files]


def test_files_of_the_latest_versions_are_found_by_asset_format_checksum_and_duplicates(site, database, monkeypatch):
    site.store(native({"gone.html": PAGE, "one.txt": SAME}, id="b"))
    site.store(native({"new.txt": b"New.\n", "one.txt": SAME}, id="b"), replace=True)
    site.store(native({"page.html": PAGE, "two.txt": SAME}, id="a"))
    everything = [("a", "page.html"), ("a", "two.txt"), ("b", "new.txt"), ("b", "one.txt")]
    twins = [("a", "two.txt"), ("b", "one.txt")]
    assert places(site.files()) == places(site.files(validity="unchecked")) == everything
    assert places(site.files("b")) == everything[2:] and site.files(validity="intact") == []
    assert places(site.files(format="text/html")) == everything[:1]
    assert places(site.files(sha256=hashlib.sha256(SAME).hexdigest().upper())) == twins
    assert places(site.files(duplicates=True)) == twins and places(site.files("b", duplicates=True)) == twins[1:]
    page = site.files(limit=2, offset=1)
    assert (places(page), page.total) == (everything[1:3], 4)
    assert list(site.files().to_dataframe()["path"]) == [path for _, path in everything]

    monkeypatch.setattr(paging, "MAX_HELD", 1)
    monkeypatch.setattr(databases, "_PAGE", 1)
    long = places(site.files())
    assert sorted(long) == everything and sorted(places(site.files(duplicates=True))) == twins
    assert places(site.files(limit=1, offset=1)) + places(site.files(offset=2)) == long[1:]
    assert [entry.outcome for entry in site.log(offset=1)] == ["migrated", "stored"]


@pytest.mark.parametrize("options", [{"sha256": "abc"}, {"validity": "fine"}, {"limit": -1}])
def test_a_senseless_filter_is_named(site, options):
    with pytest.raises(UsageError):
        site.files(**options)


def test_the_command_gives_a_table_json_and_csv(site):
    def run(*arguments):
        return CliRunner().invoke(app, ["files", *arguments], env={"GUMLEAF_HOME": str(site.home)})

    site.store(native({"=sum.txt": SAME, "z.txt": SAME}))
    assert run("--limit", "1").stdout.endswith("2 files; 1 to 1 shown. Go on with --offset 1.\n")
    first = json.loads(run("--json", "--duplicates").stdout.splitlines()[0])
    assert (first["path"], first["size"], first["validity"]) == ("=sum.txt", len(SAME), "unchecked")
    assert (first["properties"], first["derived_from"], first["mime"]) == ({}, None, "text/plain")
    assert [row["path"] for row in csv.DictReader(io.StringIO(run("--csv").stdout))] == ["'=sum.txt", "z.txt"]
    assert isinstance(run("nothing").exception, UnknownAsset)
