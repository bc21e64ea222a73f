"""Accounts, their tokens and passwords, and who they count as."""

import json
import os
import pwd
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from gumleaf import Archive, NotAllowed, SystemFault, UnknownAsset, UsageError
from gumleaf.base.clock import now
from gumleaf.catalogue import tables
from gumleaf.identity.credentials import check_password, check_token
from gumleaf.identity.register import Register
from tests.support.packages import native
from tests.support.site import codes

ME = pwd.getpwuid(os.getuid()).pw_name


def test_a_token_and_a_password_sign_in_and_are_kept_only_as_hashes(site):
    added, register = site.add_user("Zoë", "depositor"), Register.of(site.repository)
    site.set_password("zoë", "crème brûlée")
    zoe = Archive(site.home, token=added.token)
    assert zoe.ingest(site.package(native())).actor == "Zoë"
    by_password = check_password(register, "ZOE\u0308", "cre\u0300me brûlée")
    assert (by_password.name, by_password.role, by_password.person) == ("Zoë", "depositor", zoe.actor.person)
    for name, password in (("Zoë", "creme brulee"), ("nobody", "crème brûlée"), ("Zoë", "\udc80")):
        with pytest.raises(NotAllowed, match="The name or the password is wrong"):
            check_password(register, name, password)
    kept = b"".join(path.read_bytes() for path in site.home.rglob("*") if path.is_file())
    assert b"$argon2id$" in kept and added.token.encode() not in kept and "brûlée".encode() not in kept
    assert added.token not in f"{added!r} {added._repr_html_()} {vars(zoe)} {site.users()}"
    assert not site._home.accounts_file.stat().st_mode & stat.S_IRWXO
    with pytest.raises(UsageError, match="from 8"):
        site.set_password("Zoë", "short")


@pytest.mark.parametrize("token", ["gumleaf_wrong", "", " ", "\udc80"])
def test_a_wrong_token_never_falls_back_to_the_system_user(site, monkeypatch, token):
    monkeypatch.setenv("GUMLEAF_TOKEN", site.add_user("ada", "admin").token)
    with pytest.raises(NotAllowed):
        Archive(site.home, token=token)
    monkeypatch.setenv("GUMLEAF_TOKEN", token)
    with pytest.raises(NotAllowed):
        Archive(site.home)


@pytest.mark.parametrize("ending", ["issue_token", "revoke_token", "remove_user"])
def test_a_token_that_has_ended_is_refused_also_by_an_archive_that_is_open(site, ending):
    token = site.add_user("ada", "reader").token
    ada = Archive(site.home, token=token)
    assert ada.list() == []
    getattr(site, ending)("ada")
    for use in (ada.list, lambda: Archive(site.home, token=token)):
        with pytest.raises(NotAllowed) as refused:
            use()
        assert codes(refused.value.problems) == ["credential-invalid"]


def test_a_new_role_applies_at_once_and_everyone_may_change_only_their_own_secrets(site):
    site.add_user("bob", "reader")
    ada = Archive(site.home, token=site.add_user("ada", "admin").token)
    assert len(ada.users()) == 2
    site.set_role("ada", "archivist")
    for change in (ada.users, lambda: ada.issue_token("bob"), lambda: ada.set_role("ada", "admin")):
        with pytest.raises(NotAllowed, match="needs the role admin, and ada has the role archivist"):
            change()
    assert Archive(site.home, token=ada.issue_token("ADA").token).actor.name == "ada"


def test_a_name_is_not_given_twice_and_a_removed_one_only_on_request(site):
    site.add_user("Straße", "reader")
    with pytest.raises(UsageError, match="exists already"):
        site.add_user("ＳTRASSE", "admin")
    site.remove_user("strasse")
    assert site.users() == [] and site.users(removed=True)[0].removed
    with pytest.raises(UnknownAsset, match="no account"):
        site.issue_token("Straße")
    with pytest.raises(UsageError, match="--reuse-name"):
        site.add_user("strasse", "admin")
    assert site.add_user("strasse", "admin", reuse_name=True).outcome == "added"
    for name in ("", "uid 7", "Inbox", "=1+1", "a\u200bda", "a\nb", "x" * 65, "\udc80"):
        with pytest.raises(UsageError):
            site.add_user(name, "reader")
    with pytest.raises(UsageError, match="none of the roles"):
        site.add_user("ada", "queen")
    assert site.add_user("अनीता", "reader").name == "अनीता"


def test_the_system_user_is_told_by_uid_and_is_one_person_with_the_account_of_that_name(site, monkeypatch):
    for variable in ("USER", "LOGNAME"):
        monkeypatch.setenv(variable, "someone-else")
    me, account = Archive(site.home).actor, Archive(site.home, token=site.add_user(ME.upper(), "reader").token).actor
    assert (me.name, me.role, me.is_known) == (ME, "admin", True)
    assert me.person == account.person == me.speaking_for("bob").person and not me.speaking_for("bob").is_known


def test_a_credential_that_one_has_given_out_since_asking_is_no_second_person(site):
    register = Register.of(site.repository)
    ada = Archive(site.home, token=site.add_user("ada", "admin").token)
    bob = check_token(register, ada.add_user("bob", "archivist").token)
    asked = now()
    assert set(bob.vouched_for_by) == {"ada", site.actor.person}
    assert bob.is_independent_of("ada", asked) and not ada.actor.is_independent_of("ada", asked)

    puppet = Archive(site.home, token=ada.add_user("puppet", "admin").token)
    taken_over = Archive(site.home, token=puppet.issue_token("bob").token)
    renewed = check_token(register, taken_over.issue_token("bob").token)
    ada.set_password("bob", "ada knows this")
    for actor in (puppet.actor, taken_over.actor, renewed, check_password(register, "bob", "ada knows this")):
        assert not actor.is_independent_of("ada", asked)
    assert check_token(register, site.issue_token("bob").token).is_independent_of("ada", asked)


def test_each_change_is_logged_for_its_actor(site):
    ada = Archive(site.home, token=site.add_user("ada", "admin").token)
    ada.add_user("bob", "reader")
    ada.set_role("bob", "depositor")
    ada.issue_token("bob")
    ada.revoke_token("bob")
    ada.remove_user("bob")
    with site.repository.catalogue.reading() as connection:
        entries = connection.execute(select(tables.log).order_by(tables.log.c.at)).all()
    assert [(entry.actor, entry.outcome, entry.detail) for entry in entries] == [
        (ME, "added", "ada as admin"),
        ("ada", "added", "bob as reader"),
        ("ada", "role_changed", "bob from reader to depositor"),
        ("ada", "token_issued", "bob"),
        ("ada", "token_revoked", "bob"),
        ("ada", "removed", "bob"),
    ]


def test_accounts_that_are_added_at_the_same_time_are_all_kept(site, database):
    site.list()
    with ThreadPoolExecutor(4) as threads:
        added = list(threads.map(lambda number: Archive(site.home).add_user(f"user-{number}", "reader"), range(8)))
    assert [Archive(site.home, token=one.token).actor.name for one in added] == [user.name for user in site.users()]


def test_accounts_outlive_the_catalogue(site):
    site.store(native())
    token = site.add_user("ada", "admin").token
    lost = [path.unlink() for path in site.home.glob("catalogue.*")]
    ada = Archive(site.home, token=token)
    assert lost and ada.rebuild().assets == 1 and [user.name for user in ada.users()] == ["ada"]


def test_a_damaged_file_admits_no_token_and_is_not_overwritten(site):
    token, path = site.add_user("ada", "admin").token, site.home / "accounts.json"
    backup = path.read_bytes()
    path.write_bytes(backup[:100])
    for use in (lambda: Archive(site.home, token=token), lambda: site.add_user("bob", "reader")):
        with pytest.raises(SystemFault, match="damaged"):
            use()
    assert site.list() == [] and path.read_bytes() == backup[:100]
    path.write_bytes(backup)
    assert Archive(site.home, token=token).actor.name == "ada"


def test_the_commands_give_a_token_once_and_a_refusal_exits_with_3(site):
    token = json.loads(site.cli("user", "add", "ada", "--role", "reader", "--json").stdout)["token"]
    as_ada = {"environment": os.environ | {"GUMLEAF_TOKEN": token}}
    assert site.cli("user", "password", "ada", input="one two three\n", **as_ada).returncode == 0
    assert check_password(Register.of(site.repository), "ada", "one two three").name == "ada"
    listed = site.cli("user", "list").stdout
    assert "ada" in listed and token not in listed
    for command in (["ingest", site.package(native())], ["password"]):
        refused = site.cli(*command, "--json", **as_ada)
        answer = json.loads(refused.stdout)
        assert (refused.returncode, answer["outcome"], answer["problems"][0]["code"]) == (3, "refused", "not-allowed")
