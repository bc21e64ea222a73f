"""Desks behind one proxy share accounts and sessions, and a lost catalogue loses no account."""

import pytest

from gumleaf import Archive, NotAllowed
from tests.deletion.traces import lose_the_catalogue
from tests.support.packages import native
from tests.web.desks import PASSWORD, running


def test_a_session_a_job_and_wrong_passwords_count_at_every_desk(site, database):
    site.store(native())
    with running(site) as first, running(site) as second:
        browser = first.browser("archivist")
        job = browser.post("/asset/retrieve?id=asset-1", data={"csrf": browser.csrf}).headers["Location"]
        browser.get(job)
        there = second.client(Cookie="; ".join(f"{name}={value}" for name, value in browser.cookies.items()))
        there.headers["Host"] = browser.base_url.netloc.decode()
        assert there.get(f"{job}/download").content.startswith(b"PK")
        assert there.post("/sign-out", data={"csrf": browser.csrf}).status_code == 303
        assert browser.get("/account").headers["Location"].startswith("/sign-in")

        for desk in (first, second, first, second, first):
            assert desk.client().post("/sign-in", data={"name": "archivist", "password": "wrong"}).status_code == 401
        assert second.client().post("/sign-in", data={"name": "archivist", "password": PASSWORD}).status_code == 429


@pytest.mark.parametrize("lost", ["the catalogue", "the backup"])
def test_accounts_outlast_the_loss_of_either_place(site, lost):
    token = site.add_user("ada", "archivist").token
    lose_the_catalogue(site) if lost == "the catalogue" else (site.home / "accounts.json").unlink()
    assert Archive(site.home, token=token).actor.role == "archivist"
    site.add_user("bob", "reader")
    (site.home / "accounts.json").unlink() if lost == "the catalogue" else lose_the_catalogue(site)
    assert [user.name for user in site.users()] == ["ada", "bob"]


@pytest.mark.parametrize("restored", ["catalogue.db", "accounts.json"])
def test_an_older_backup_of_either_brings_no_removed_account_back(site, restored):
    token = site.add_user("ada", "archivist").token
    backup = (site.home / restored).read_bytes()
    site.remove_user("ada")
    (site.home / restored).write_bytes(backup)
    with pytest.raises(NotAllowed):
        Archive(site.home, token=token)
