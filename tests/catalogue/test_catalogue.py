"""One contract for SQLite and PostgreSQL."""

import hashlib
import subprocess
import sys
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gumleaf import SystemFault, UnknownAsset
from gumleaf.base.clock import now
from gumleaf.catalogue import holdings
from tests.support.effort import effort
from tests.support.packages import FILES, native, update
from tests.support.servers import wait_for

pytestmark = pytest.mark.usefixtures("database")
HTML = b"<!DOCTYPE html><html><head></head><body></body></html>"


def described(text):
    wrapped = f'<mdWrap MDTYPE="DC"><xmlData><dc:description>{text}</dc:description></xmlData></mdWrap>'
    return f'<dmdSec ID="D2">{wrapped}</dmdSec>'


@pytest.fixture
def stocked(site):
    long = " ".join(f"word{number}" for number in range(40_000))
    site.store(
        native(id="urn:nbn:de:1", title="Briefe an Müller", extra=described("Harbour traffic rose by 100% in Łódź"))
    )
    site.store(
        native(
            {"Straße/index.html": HTML},
            "urn:nbn:de:12",
            "Harbour",
            algorithm="MD5",
            extra=described("traffic; 灯台の記録"),
        )
    )
    site.store(native({"a.txt": b"a\n"}, "Zeta", "Logbook of the harbour", extra=described(long)))
    return site


def found(site, query="", **filters):
    return [hit.external_id.removeprefix("urn:nbn:de:") for hit in site.search(query, **filters)]


def test_what_is_found_and_in_which_order(stocked):
    expected = {
        "muller": ["1"],
        "MU\u0308LLER lodz": ["1"],
        "strasse": ["12"],
        "harbour": ["12", "Zeta", "1"],
        "traffic harbour": ["12", "1"],
        '"harbour traffic"': ["1"],
        "harbour AND logb*": ["Zeta"],
        '"harbour traf"*': ["1"],
        "logb": [],
        "title:harbour": ["12", "Zeta"],
        "urn:nbn:de:1": ["1"],
        "100%": ["1"],
        "灯台": ["12"],
        "台灯": [],
        "scans/page": ["1"],
        "text/html": ["12"],
        "x-fmt/111": ["Zeta", "1"],
        '"word39998 word39999" word0': ["Zeta"],
        hashlib.sha256(FILES["letter.txt"]).hexdigest().upper(): ["1"],
        hashlib.md5(HTML).hexdigest()[:10] + "*": ["12"],
        stocked.show("Zeta").asset_id: ["Zeta"],
        'a"b AND (': [],
        "(": [],
        "": ["Zeta", "1", "12"],
    }
    assert {query: found(stocked, query) for query in expected} == expected


def test_filters_paging_and_snippets(stocked):
    today = now().date()
    assert found(stocked, "harbour", field="metadata") == ["12", "Zeta", "1"]
    assert found(stocked, "traffic", field="title") == []
    assert found(stocked, format="text/x-html") == ["12"]
    assert (found(stocked, format="TEXT/h*"), found(stocked, format="x-fmt/111"), found(stocked, format="text/%")) == (
        ["12"],
        ["Zeta", "1"],
        [],
    )
    assert [
        len(found(stocked, **f))
        for f in ({"since": today - timedelta(1)}, {"since": today + timedelta(1)}, {"until": "2001-01-01"})
    ] == [3, 0, 0]
    assert [len(found(stocked, virus_scan=verdict)) for verdict in ("clean", "not_scanned")] == [0, 3]
    page = stocked.search("harbour", limit=1, offset=1)
    assert ([hit.external_id for hit in page], page.total) == (["Zeta"], 3)
    [hit] = stocked.search("word20000")
    assert hit.field == "metadata" and hit.snippet.startswith("… word19992") and hit.snippet.endswith("word20015 …")


def test_anything_is_a_valid_query(stocked):
    pieces = st.sampled_from(
        [
            *"\"'*():&|!<->%_\\\0 ^",
            "AND",
            "OR",
            "NEAR",
            "NOT ",
            "title:",
            "date:",
            "..",
            "1901",
            "harbour",
            "x" * 3000,
            "\udce9",
        ]
    )

    @settings(max_examples=effort(40, 150))
    @given(st.lists(pieces | st.text(max_size=3), max_size=8).map("".join))
    def search(query):
        assert stocked.search(query, format=None).total <= 3
        assert stocked.search(format=query).total <= 3

    search()
    pasted = " ".join(f"word{number}" for number in range(effort(50, 500)))
    assert (found(stocked, pasted), found(stocked, f"{pasted} absent")) == (["Zeta"], [])


def test_the_latest_version_is_searched_but_every_versions_checksums(site):
    site.store(native(title="Old"))
    site.store(native({"new.txt": b"x"}, title="New"))
    old_checksum = hashlib.sha256(FILES["letter.txt"]).hexdigest()
    assert [len(site.search(query)) for query in ("old", "letter", "new", old_checksum)] == [0, 0, 1, 1]


def test_an_entry_shows_only_once_the_catalogue_knows_its_version(site, monkeypatch):
    site.store(native(title="Old"))
    with monkeypatch.context() as patch:
        patch.setattr(holdings, "record", lambda *_: 1 / 0)
        assert site.send(native({"a": b"a"}, title="New")).states[-4:-2] == ["UpdateMDQI", "UpdateDataManagement"]
    assert [len(site.search(query)) for query in ("old", "new")] == [1, 0]
    site.retrieve("another")
    assert [len(site.search(query)) for query in ("old", "new")] == [1, 0]  # A retrieval settles only its own asset.
    site.retrieve("asset-1")
    assert [len(site.search(query)) for query in ("old", "new")] == [0, 1]


def test_show_and_diff(site):
    first = {"same": b"1", "changed": b"2", "removed": b"3", "moved": b"4"}
    site.store(native(first))
    site.store(update(first))
    site.store(native({"same": b"1", "changed": b"x", "added": b"5", "to/here": b"4"}, title="Last"))
    site.audit()
    shown = site.show("asset-1", version=1)
    assert [(v.version, v.revision, v.title) for v in shown.versions] == [
        (1, 1, "Letters"),
        (1, 2, "Better title"),
        (2, 1, "Last"),
    ]
    assert ([file.path for file in shown.contents], shown.audit_outcome, len(shown.copies)) == (
        sorted(first),
        "good",
        1,
    )
    changes = [(change.change, change.path, change.was) for change in site.diff("asset-1", 1, 2)]
    assert changes == [
        ("added", "added", ""),
        ("changed", "changed", ""),
        ("removed", "removed", ""),
        ("renamed", "to/here", "moved"),
    ]
    for missing in (
        lambda: site.show("other"),
        lambda: site.show("asset-1", 3),
        lambda: site.diff("asset-1", 1, 2**70),
    ):
        with pytest.raises(UnknownAsset):
            missing()


def test_the_report_counts_what_is_there(stocked):
    stocked.send({"mets.xml": b"<"})
    stocked.audit("Zeta")
    rows = {section.key: section.rows for section in stocked.report().figures.sections}
    assert rows["growth"][-1][1:] == (3, 64 + len(HTML) + 2)
    assert rows["formats"][0] == ("Plain Text File (x-fmt/111)", 3, 66)
    assert {label: number for label, number in rows["audits"] if number} == {
        "Good in the last 30 days": 1,
        "Never audited": 2,
    }
    assert (rows["scans"], rows["rejections"]) == (
        [("Clean", 0), ("Not scanned", 4), ("Infected", 0)],
        [("xml-malformed", 1)],
    )


HOLD = """
import sys, time
from gumleaf import Archive
with Archive(sys.argv[1])._catalogue().lock("asset"):
    print("held", flush=True)
    time.sleep(300)
"""


def test_a_lock_excludes_others_until_its_process_dies(site):
    catalogue = site.configure(catalogue__lock_timeout=0).repository.catalogue

    def is_free():
        with catalogue.try_lock("asset") as taken:
            return taken

    with subprocess.Popen([sys.executable, "-c", HOLD, site.home], stdout=subprocess.PIPE) as holder:
        try:
            assert holder.stdout.readline() == b"held\n"
            with pytest.raises(SystemFault, match="lock_timeout"), catalogue.lock("asset"):
                pass
        finally:
            holder.kill()
    assert wait_for(is_free)
