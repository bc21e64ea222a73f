"""What was deleted on purpose is not taken for a commit that storage has lost."""

from datetime import timedelta

import pytest

from gumleaf.base.clock import now
from gumleaf.catalogue import logged_commits
from tests.deletion.traces import NAME, SECRET, ask, lose_the_catalogue
from tests.support.packages import native


def lost(site):
    with site.repository.catalogue.reading() as connection:
        return list(logged_commits.beyond_the_catalogue(connection))


def test_only_the_entry_of_a_commit_says_that_it_is_one(site):
    site.add_collection("box", "Box")
    site.store(native(), collection="box", audience="public")
    site.restrict("asset-1", "An embargo")
    assert [(one.type, one.is_of_a_commit) for one in site.log("asset-1")] == [
        ("ingest", True),
        ("collection", False),
        ("audience", False),
        ("restriction", True),
    ]
    assert lost(site) == []


def test_an_asset_that_a_fast_clock_had_dated_is_not_missed_after_its_deletion(site):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gumleaf.ingest.provenance.now", lambda: now() + timedelta(hours=1))
        site.store(native())
    assert site.log()[0].at > now()
    assert (site.approve_deletion(ask(site)).outcome, lost(site)) == ("deleted", [])


def test_neither_are_the_commits_of_which_a_files_deletion_has_left_nothing(site):
    site.store(native({NAME: SECRET}))
    site.edit("asset-1", fields={"title": "Another"})
    site.store(native({"other.txt": b"Other", NAME: SECRET}), replace=True)
    site.edit("asset-1", fields={"title": "The last"})
    result = site.approve_deletion(ask(site, file=NAME))
    assert (result.outcome, lost(site)) == ("deleted", []), result.problems
    lose_the_catalogue(site)
    assert (site.recover().outcome, lost(site)) == ("recovered", [])
