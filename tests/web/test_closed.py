"""The desk is closed by default."""

import re
from datetime import timedelta

import pytest

from gumleaf.identity import invitation, sessions
from gumleaf.model.actors import ROLES
from gumleaf.web import throttling
from gumleaf.web.app import ROUTERS
from gumleaf.web.callers import BySession, ByToken, open_to_all
from tests.support.effort import IS_THOROUGH
from tests.support.packages import native
from tests.web.desks import PASSWORD, running

ROUTES = [(method, route) for router in ROUTERS for route in router.routes for method in route.methods]
ENDING = " /account/token /sign-out "
"""These end the token and the session, so they come last."""
OPEN = {"/sign-in", "/sign-in/oidc", "/sign-in/oidc/callback", "/setup", "/static/{name}", "/api/v1/openapi.json"}


def guard_of(route):
    """Fails for a route that states no role."""
    calls = (dependency.call for dependency in route.dependant.dependencies)
    [guard] = [call for call in calls if call is open_to_all or isinstance(call, BySession | ByToken)]
    return guard


def test_every_route_states_its_role(desk):
    assert {route.path for _, route in ROUTES if guard_of(route) is open_to_all} == OPEN
    for _, route in (pair for pair in ROUTES if pair[1].path not in OPEN):
        assert guard_of(route).permission.role in ROLES
        assert isinstance(guard_of(route), ByToken) == route.path.startswith(("/api/", "/metrics"))
    assert len(desk.app.routes) in (len(ROUTERS), len(ROUTES))  # Nothing was added beside the routers.


@pytest.mark.parametrize("role", [None, *ROLES])
def test_every_route_admits_just_the_roles_that_it_states(desk, role):
    """`make test` tries a route with no role, its own and the one below, and the admin's other credential."""
    crosses = IS_THOROUGH or role == "admin"
    browser = desk.browser(role) if role else desk.client()
    caller = desk.client(Authorization=f"Bearer {desk.token(role)}") if role else desk.client()
    for method, route in sorted(ROUTES, key=lambda pair: ENDING.find(f" {pair[1].path} ")):
        if (guard := guard_of(route)) is open_to_all:
            continue
        path = re.sub("{.*?}", "x", route.path)
        if crosses and isinstance(guard, ByToken):
            assert browser.request(method, path).status_code == 401, "A cookie does not open the API"
        elif crosses:
            assert caller.request(method, path).status_code in (303, 401), "A token does not open a page"
        lacking = ROLES.index(guard.permission.role) - ROLES.index(role) if role else None
        if not (IS_THOROUGH or lacking in (None, 0, 1) or path == "/view-as/end"):  # That undoes /view-as.
            continue
        if isinstance(guard, ByToken):
            answer = caller.request(method, path)
        else:
            csrf = getattr(browser, "csrf", "")
            of_a_script = {"X-CSRF-Token": csrf} if method in ("PATCH", "DELETE") else {}
            answer = browser.request(method, path, data={"csrf": csrf}, headers=of_a_script)
        if role is None:
            assert answer.status_code == 401 or answer.headers["location"].startswith("/sign-in"), path
        elif lacking > 0:
            assert (answer.status_code, "needs the role" in answer.text) == (403, True), path
        else:
            assert answer.status_code not in (401, 403, 500), (path, answer.text)


def test_no_form_is_taken_without_the_sessions_own_token(desk):
    browser, other = desk.browser("admin"), desk.browser("admin", "other")
    for method, route in ROUTES:
        if method == "POST" and isinstance(guard_of(route), BySession):
            answers = [browser.post(re.sub("{.*?}", "x", route.path), data=data) for data in ({}, {"csrf": other.csrf})]
            assert [answer.status_code for answer in answers] == [403, 403], route.path


def test_other_sites_and_names_are_turned_away_and_every_answer_has_the_policy(desk):
    browser = desk.browser("reader")
    answers = [
        browser.get("/", headers={"Host": "archive.example"}),
        browser.post(
            "/sign-in", headers={"Origin": "http://127.0.0.1:1"}, data={"name": "reader", "password": PASSWORD}
        ),
        browser.get("/search", headers={"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "image"}),
        browser.get("/search", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}),
        desk.client().post("/sign-in", data={"name": "x" * 2_000_000}),
        browser.get("/search?q=%00"),
        browser.get("/nowhere"),
    ]
    assert [answer.status_code for answer in answers] == [421, 403, 403, 200, 413, 400, 404]
    assert all(answer.headers["content-security-policy"].startswith("default-src 'none'") for answer in answers)
    assert "unsafe" not in answers[3].headers["content-security-policy"]


def test_behind_a_proxy_with_tls_the_cookie_is_secure(site):
    with running(site.configure(desk__url="https://archive.example")) as desk:
        desk.token("reader")
        proxy = desk.client(Host="archive.example", Origin="https://archive.example")
        answer = proxy.post("/sign-in", data={"name": "reader", "password": PASSWORD, "next": "//elsewhere.example"})
    assert answer.headers["location"] == "/"
    assert re.fullmatch("__Host-gumleaf=.*; HttpOnly; Path=/; SameSite=lax; Secure", answer.headers["set-cookie"])


@pytest.fixture
def later(monkeypatch):
    def by(seconds):
        then = sessions.now() + timedelta(seconds=seconds)
        for module in (sessions, throttling):
            monkeypatch.setattr(module, "now", lambda: then)

    return by


@pytest.mark.parametrize("name", ["reader", "nobody"])
def test_guessing_is_throttled_whether_or_not_the_name_exists(desk, later, name):
    desk.token("reader")

    def attempt(password):
        return desk.client().post("/sign-in", data={"name": name.upper(), "password": password}).status_code

    assert [attempt("wrong") for _ in range(6)] + [attempt(PASSWORD)] == [401] * 5 + [429, 429]
    later(6)
    assert [attempt("wrong"), attempt(PASSWORD)] == [401, 429]
    later(11)
    assert attempt(PASSWORD) == (303 if name == "reader" else 401)


def test_a_session_ends_by_signing_out_by_time_and_with_its_password_or_account(desk, later):
    def is_open(browser):
        return browser.get("/search").status_code == 200

    leaving, changed, removed, idle, busy = (desk.browser("reader", name) for name in "abcde")
    cookies = dict(leaving.cookies)
    leaving.post("/sign-out", data={"csrf": leaving.csrf})
    leaving.cookies = cookies
    desk.site.set_password("b", "another password")
    desk.site.remove_user("c")
    assert list(map(is_open, (leaving, changed, removed, idle, busy))) == [False, False, False, True, True]
    for _ in range(14):
        later(3000)
        assert is_open(busy)
    assert not is_open(idle)
    later(3000)
    assert not is_open(busy)


def test_the_link_for_the_first_admin_works_once(desk):
    def setup(key, name="ada", password=PASSWORD):
        return desk.client().post("/setup", data={"key": key, "name": name, "password": password, "again": password})

    welcome = invitation.issue(desk.site._home)
    assert [setup("").status_code, setup("wrong").status_code, setup(welcome, password="short").status_code] == [
        403,
        403,
        400,
    ]
    assert setup(welcome).status_code == 303
    assert [(user.name, user.role, user.has_password) for user in desk.site.users()] == [("ada", "admin", True)]
    desk.site.remove_user("ada")
    assert setup(welcome, "eve").status_code == 403


def test_a_job_and_its_download_are_only_for_whoever_started_it(desk):
    desk.site.store(native())
    url = desk.api("reader").post("/assets/asset-1/retrievals").json()["url"].removeprefix("/api/v1")
    assert [desk.api(role).get(url).status_code for role in ("reader", "admin")] == [200, 404]
    desk.site.restrict("asset-1", "Closed")
    assert desk.api("reader").get(url).status_code == 403 and not list(desk.site.home.glob("downloads/*/*.zip"))


def test_only_an_archivist_learns_where_an_outage_lies(desk):
    desk.site.store(native())
    callers = [desk.api(role) for role in ("reader", "archivist")]
    (desk.site.home / "storage").rename(desk.site.home / "away")
    answers = [caller.get("/assets/asset-1/files/letter.txt") for caller in callers]
    assert [(one.status_code, str(desk.site.home) in one.text) for one in answers] == [(503, False), (503, True)]
