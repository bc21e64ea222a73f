"""An object is read by its state, and each commit says what it is."""

import json

import pytest

from gumleaf import SystemFault
from gumleaf.aip.history import History
from gumleaf.base.clock import now
from gumleaf.storage import ocfl
from gumleaf.storage.ocfl import NextVersion, StoredFile
from tests.support.packages import FILES, native, update


def extended(previous, message, kept, *names):
    number = previous.head.number + 1 if previous else 1
    written = {name: StoredFile(f"v{number}/content/attempt-{number}/{name}", f"{number}{name}") for name in names}
    return ocfl.extended(previous, "urn:uuid:1", NextVersion(now(), "someone", message, kept), written)


FIRST = extended(None, "Version 1, revision 1 of a", {}, "aip.tar", "record.json")


def test_a_version_has_the_files_of_its_state_and_no_others():
    second = extended(FIRST, "any", {"earlier.tar": FIRST.head.files["aip.tar"]}, "record.json")
    assert {name: file.path[:2] for name, file in second.head.files.items()} == {
        "earlier.tar": "v1",
        "record.json": "v2",
    }


def test_a_commit_is_what_it_says_whatever_its_files_are_named():
    second = extended(FIRST, "Version 1, revision 2, metadata, of a", {}, "aip.tar", "record.json")
    third = extended(second, "Version 2, revision 1, content, of a", {}, "record.json")
    assert [(commit.kind, commit.version, commit.revision) for commit in History.of(third).commits] == [
        ("content", 1, 1),
        ("metadata", 1, 2),
        ("content", 2, 1),
    ]


@pytest.mark.parametrize("message", ["Version 1, revision 2, hologram, of a", "Deleted"])
def test_a_commit_of_an_unknown_kind_is_never_read_as_a_revision(message):
    with pytest.raises(SystemFault, match="newer gumleaf"):
        History.of(extended(FIRST, message, {}, "record.json"))


def test_each_record_names_its_kind_and_the_same_bytes_can_be_committed_twice(site):
    for sip in (native(), update(), update(title="Letters"), native({"b": b"2"})):
        site.store(sip)
    kinds = [json.loads(path.read_text())["kind"] for path in site.stored_files("record.json")]
    assert (kinds, site.content(version=1)) == (["content", "metadata", "metadata", "content"], FILES)
