"""A restored backup lets nobody in whom the log knows to have been shut out since."""

import errno
import json
import shutil

import pytest

from gumleaf import Archive, NotAllowed, SystemFault
from gumleaf.identity import account_file, credentials
from gumleaf.identity.register import Register
from gumleaf.identity.sign_on import Identity, signed_on
from tests.deletion.traces import lose_the_catalogue
from tests.support.packages import native

PASSWORD = "a lamp at dusk"


@pytest.fixture
def restore(site):
    """Backs up the accounts when it is called, and returns what puts them back with a lost catalogue."""

    def back_up():
        kept = shutil.copy(site.home / "accounts.json", site.folder / "kept.json")

        def put_back(meanwhile=lambda: None):
            site.close()
            lose_the_catalogue(site)
            shutil.copy(kept, site.home / "accounts.json")
            meanwhile()
            return site.recover()

        return put_back

    site.store(native())
    return back_up


def is_let_in(site, token):
    try:
        return bool(Archive(site.home, token=token).whoami())
    except NotAllowed:
        return False


@pytest.mark.parametrize("is_of_the_release_before", [False, True])
def test_what_was_taken_away_since_is_taken_away_again_and_nothing_is_given(site, restore, is_of_the_release_before):
    names = ("removed", "revoked", "reissued", "lowered", "raised", "retyped", "same")
    tokens = {name: site.add_user(name, "archivist", password=PASSWORD).token for name in names}
    tokens["same"] = site.issue_token("same").token
    site.set_password("same", PASSWORD)
    grants = {name: site.add_grant(name, "asset-1", "reader").grant_id for name in ("removed", "lowered", "same")}
    put_back = restore()
    if is_of_the_release_before:
        kept = json.loads((file := site.folder / "kept.json").read_text())
        for account in kept["accounts"]:
            del account["changed"]
        file.write_text(json.dumps(kept))
    site.remove_user("removed")
    site.revoke_token("revoked")
    site.issue_token("reissued")
    site.set_role("lowered", "reader")
    site.set_role("raised", "admin")
    site.set_password("retyped", "a lamp at dawn")
    site.revoke_grant(grants["lowered"])

    result = put_back()
    assert (result.outcome, len(result.warnings)) == ("recovered", 7)
    assert [name for name in names if is_let_in(site, tokens[name])] == ["lowered", "raised", "retyped", "same"]
    users = {one.name: one for one in site.users()}
    assert (users["lowered"].role, users["raised"].role, "removed" in users) == ("reader", "archivist", False)
    assert [name for name, one in users.items() if not one.has_password] == ["retyped"]
    assert credentials.check_password(Register.of(site.repository), "same", PASSWORD).role == "archivist"
    assert [one.grant_id for one in site.grants()] == [grants["same"]]
    assert site.recover().warnings == []


def test_an_account_that_was_added_again_before_the_backup_stays(site, restore):
    site.remove_user(site.add_user("ada", "reader").name)
    token = site.add_user("ada", "archivist", reuse_name=True).token
    assert restore()().warnings == [] and is_let_in(site, token)


def test_accounts_that_only_the_log_has_are_named_until_one_is_added(site, restore):
    site.add_user("ada", "reader")
    put_back = restore()
    site.add_user("ben", "archivist")
    site.remove_user(site.add_user("cy", "reader").name)
    [warning] = put_back().warnings
    assert "ben as archivist is lost" in warning.message
    site.add_user("dee", "reader")
    assert site.rebuild().warnings == []


def test_a_change_between_the_restore_and_the_recovery_saves_nobody(site, restore):
    tokens = {name: site.add_user(name, "admin").token for name in ("ada", "ben")}
    put_back = restore()
    site.remove_user("ada")
    site.set_role("ben", "reader")
    site.revoke_token("ben")
    put_back(lambda: [Archive(site.home, token=token).set_password(name, PASSWORD) for name, token in tokens.items()])
    assert not any(is_let_in(site, token) for token in tokens.values())
    assert [(one.name, one.role) for one in site.users()] == [("ben", "reader")]


def test_a_change_that_could_not_be_saved_is_not_made_by_a_rebuild(site, monkeypatch):
    site.store(native())
    token = site.add_user("ada", "archivist", password=PASSWORD).token
    grant = site.add_grant("ada", "asset-1", "reader")

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(account_file, "write", full)
        for change in (site.issue_token, site.remove_user, lambda _: site.revoke_grant(grant.grant_id)):
            with pytest.raises(SystemFault):
                change("ada")
    assert site.rebuild().warnings == [] and is_let_in(site, token) and site.grants()


def test_a_group_that_was_left_since_does_not_come_back(site, restore):
    def sign_on(subject, *groups):
        return signed_on(site.repository, Identity("https://login.example", subject, subject, groups), "guest").name

    left, stayed = sign_on("ada", "music"), sign_on("ben", "music")
    put_back = restore()
    sign_on("ada")
    site.audit(all=True)
    put_back(lambda: site.set_password(left, PASSWORD))
    assert {one.name: one.groups for one in site.users()} == {left: [], stayed: ["music"]}
