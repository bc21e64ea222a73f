"""Signing on, against a provider that others have written."""

import re
from datetime import timedelta
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest

from gumleaf import Archive
from gumleaf.base.clock import now
from gumleaf.identity import invitation
from tests.conftest import needed
from tests.support import servers
from tests.support.packages import native
from tests.web.desks import PASSWORD
from tests.web.tabs import chooses, presses, sees


@pytest.fixture(scope="module")
def issuer():
    with needed(servers.oidc_provider()) as url:
        yield url


@pytest.fixture
def provider(desk, issuer):
    desk.site.configure(desk__oidc_issuer=issuer, desk__oidc_client_id="gumleaf", desk__oidc_client_secret="secret")
    for name in ("music", "law"):
        desk.site.add_collection(name, f"The {name} library", audience="readers")
        desk.site.store(native(id=f"{name}-1", title=f"Papers on {name}"), collection=name)
    desk.site.add_grant("group:Music Staff", "music", "archivist")

    def knows(subject, groups=("Music Staff",), **claims):
        """These claims go into the ID token as they are, also in place of the provider's own."""
        told = {"groups": [*groups], **claims}
        httpx.put(f"{issuer}/users/{subject}", json=told, trust_env=False).raise_for_status()

    return knows


def signs_on(desk, subject, client=None, start="/sign-in/oidc", change=lambda address: address):
    """The client, with the desk's last answer as its `landed`."""
    client = client or desk.client()
    there = start if "://" in start else client.get(start).headers["location"]
    back = httpx.post(there, data={"sub": subject}, trust_env=False).headers["location"]
    client.landed = client.get(change(back), follow_redirects=True)
    if found := re.search('name="csrf" value="(.*?)"', client.landed.text):
        client.csrf = found[1]
    return client


def token_of(client):
    return re.search(r"gumleaf_\w{64}", client.post("/account/token", data={"csrf": client.csrf}).text)[0]


def test_a_member_of_a_group_signs_on_and_works_in_that_collection_alone(desk, provider, page):
    provider("s-1", preferred_username="Mia Müller")
    with page() as tab:
        tab.goto(f"{desk.url}/deposit")
        tab.get_by_role("link", name="sign-on").click()
        tab.locator("input[name=sub]").fill("s-1")
        presses(tab, "Authorize")
        tab.get_by_label("Title").fill("A score")
        assert tab.locator("[name=collection] option").all_inner_texts() == ["The music library (for readers)"]
        tab.locator("[name=id]").fill("score")
        chooses(tab, score=b"Notes")
        presses(tab, "Deposit")
        sees(tab, "has arrived safely")
        desk.load()
        tab.locator("main").get_by_role("link", name="score", exact=True).click()
        tab.get_by_role("link", name="Manage").click()
        tab.get_by_label("Reason for the restriction").fill("An embargo")
        presses(tab, "Restrict")
        sees(tab, "Restricted.")
        for path in ("/", "/search", "/collections", "/deposits", "/log", "/report", "/grants", "/jobs"):
            assert tab.goto(desk.url + path).ok and not re.search(r"\blaw", tab.locator("main").inner_text())
        assert [tab.goto(desk.url + path).status for path in ("/asset?id=law-1", "/accounts")] == [404, 403]
    [user] = desk.site.users()
    assert re.fullmatch(r"Mia\.Müller-\w{6}", user.name) and (user.role, user.subject) == ("guest", "s-1")
    assert desk.site.show("score").restrictions[0].by == user.name


def test_a_wrong_state_nonce_issuer_or_audience_and_an_expired_token_are_refused(desk, provider):
    wrong = {"nonce": "another", "iss": "http://127.0.0.1:9", "aud": ["another"], "exp": int(now().timestamp()) - 60}
    for claim, value in wrong.items():
        provider("s-1", azp="gumleaf", **{claim: value})
        landed = signs_on(desk, "s-1").landed
        assert landed.status_code == 401 and re.search(f"is refused.*{claim}", landed.text), claim
    provider("s-1")
    assert signs_on(desk, "s-1", change=lambda back: back.replace("state=", "state=x")).landed.status_code == 401
    begun_elsewhere = desk.client().get("/sign-in/oidc").headers["location"]
    assert signs_on(desk, "s-1", start=begun_elsewhere).landed.status_code == 401
    assert (
        desk.site.users() == [] and dict(parse_qsl(urlsplit(begun_elsewhere).query))["code_challenge_method"] == "S256"
    )
    assert signs_on(desk, "s-1").landed.status_code == 200


def test_an_identity_is_its_subject_and_never_its_name(desk, provider):
    desk.token("admin", "ada")
    provider("s-1", preferred_username="ada", email="ada")
    provider("s-2", groups=[])
    assert signs_on(desk, "s-1").get("/accounts").status_code == 403
    provider("s-1", preferred_username="renamed")
    signs_on(desk, "s-1")
    assert "no grant for you" in signs_on(desk, "s-2").landed.text and len(desk.site.users()) == 2
    desk.site.configure(desk__oidc_all_as_readers=True)
    assert "Papers on law" in signs_on(desk, "s-2").get("/search").text
    desk.site.remove_user(next(one.name for one in desk.site.users() if one.subject == "s-1"))
    assert "has been removed" in signs_on(desk, "s-1").landed.text


def test_leaving_a_group_reaches_tokens_and_other_sessions(desk, provider, monkeypatch):
    provider("s-1")
    by_token = Archive(desk.site.home, token=token_of(earlier := signs_on(desk, "s-1")))
    with monkeypatch.context() as patch:
        patch.setattr("gumleaf.identity.account_file.now", lambda: now() + timedelta(days=31))
        assert by_token.list() == []
    assert len(by_token.list()) == 1
    provider("s-1", groups=["Others"])
    signs_on(desk, "s-1")
    assert (by_token.list(), earlier.get("/asset?id=music-1").status_code) == ([], 404)


def test_one_person_with_two_ways_in_is_not_two_people(desk, provider):
    site, by_password = desk.site, desk.browser("archivist", "ada")
    provider("adas"), provider("bens")
    ada, ben = (Archive(site.home, token=token_of(signs_on(desk, one))) for one in ("adas", "bens"))
    request = ada.request_deletion("music-1", "An order").request_id
    first_account = Archive(site.home, token=desk.tokens["ada"])
    assert "may be the same person" in first_account.approve_deletion(request).problems[0].message
    site.remove_user(ada.actor.name)
    there = re.search(
        r'href="(http://127[^"]*authorize[^"]*)"',
        by_password.post("/account/sign-on", data={"csrf": by_password.csrf}).text,
    )
    assert "is connected" in signs_on(desk, "adas", by_password, there[1].replace("&amp;", "&")).landed.text
    assert first_account.approve_deletion(request).outcome == "refused"
    assert ben.approve_deletion(request).outcome == "deleted"


def test_passwords_can_be_turned_off_and_the_first_admin_signs_on(desk, provider):
    session = desk.browser("reader")
    desk.site.configure(desk__passwords=False)
    assert session.get("/search").status_code == 303 and 'type="password"' not in desk.client().get("/sign-in").text
    assert desk.client().post("/sign-in", data={"name": "reader", "password": PASSWORD}).status_code == 401
    provider("s-1", groups=[])
    start = f"/sign-in/oidc?key={invitation.issue(desk.site._home)}"
    assert signs_on(desk, "s-1", start=start).get("/accounts").status_code == 200
    assert desk.client().get(start).status_code == 403
