"""A producer's inbox stands for their account."""

import hashlib
import stat

import pytest

from gumleaf.base.problems import UsageError
from gumleaf.ingest.inbox import claiming, delays
from tests.policy.test_grants import person
from tests.support.inbox import sweep
from tests.support.packages import native


@pytest.fixture
def producers(site):
    site.configure(inbox__settle_seconds=0).add_collection("papers", "Papers")
    made = [person(site, name, "papers", "depositor") for name in ("ann", "ben")]
    for one in made:
        one.inbox = site.open_inbox(one.actor.name).inbox
        one.drop = lambda members, name, one=one: site.package(members, name).rename(one.inbox / name)
    return made


def test_what_arrives_is_theirs_and_goes_where_they_may_deposit(site, producers):
    ann, ben = producers
    assert [stat.S_IMODE(one.stat().st_mode) & 0o077 for one in (ann.inbox, ben.inbox)] == [0, 0]
    ann.drop(native(), "sip.zip")
    sweep(site)
    ben.drop(native({"other.txt": b"Other"}), "sip.zip")
    sweep(site)
    assert (site.show("asset-1").collection, site.show("asset-1").versions[0].submitted_by) == ("papers", "ann")
    assert [[one.outcome for one in archive.ingests()] for archive in producers] == [["stored"], ["rejected"]]
    assert ben.list() == [] and "This id is taken" in ben.ingests()[0].message


def test_one_producers_checksum_says_nothing_of_anothers_package(site, producers):
    ann, ben = producers
    (ben.inbox / "sip.zip.md5").write_text(f"{'0' * 32}  sip.zip\n")
    own = hashlib.md5(ann.drop(native(), "sip.zip").read_bytes()).hexdigest()
    sweep(site)
    (ann.inbox / "sip.zip.md5").write_text(f"{own}  sip.zip\n")
    sweep(site)
    assert [one.outcome for one in ann.ingests()] == ["duplicate", "stored"]
    assert ([one.submitted_by for one in site.held()], site.show("asset-1").disputed_versions) == (["ben"], [])


def test_an_inbox_whose_account_may_not_deposit_is_left_alone(site, producers, monkeypatch):
    site.revoke_grant(producers[0].grant.grant_id)
    site.remove_user("ben")
    sips = [one.drop(native(), "sip.zip") for one in producers]
    monkeypatch.setattr(delays, "LONG_SECONDS", 0)
    assert sweep(site) == 0 and all(one.exists() for one in sips)
    assert [(one.sip, "may not deposit" in one.reason) for one in site.status().delays] == [
        ("ann/sip.zip", True),
        ("ben/sip.zip", True),
    ]
    with pytest.raises(UsageError, match="may not deposit"):
        site.open_inbox("ann")


def test_the_common_inbox_is_closed_to_producers(site, producers):
    assert stat.S_IMODE((site.home / "inbox").stat().st_mode) & stat.S_IRWXO == 0


def test_a_sip_whose_ticket_is_damaged_does_not_pass_for_one_of_the_common_inbox(site, producers):
    producers[0].drop(native(), "sip.zip")
    claiming.claim(site.repository)
    next(site.home.glob("claimed/*/ticket.json")).write_text("")
    assert (sweep(site), site.list()) == (0, [])
    assert site.accept(site.held()[0].ingest_id).outcome == "stored"
