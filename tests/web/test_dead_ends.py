"""Wherever a person stands at the desk, they are told what they can do there, and can do it."""

import ast
import re
from pathlib import Path

import gumleaf
from gumleaf.metadata.description import MAX_VALUE
from gumleaf.web.wording import for_the_desk
from tests.deletion.traces import ask
from tests.support.packages import FILES, native
from tests.web.desks import PASSWORD, posted, text_of
from tests.web.tabs import chooses, presses, sees, signed_in

FOR_A_SHELL = re.compile(r"`gumleaf |(?<![\w-])--[a-z]|gumleaf (edit|review|audit|ingest)")


def deposited(desk, name, members, role="depositor", query=""):
    body = desk.site.package(members, name).read_bytes()
    ingest_id = desk.api(role).post(f"/ingests?name={name}{query}", content=body).json()["ingest_id"]
    desk.load()
    return f"/deposits/{ingest_id}"


def test_a_depositor_corrects_a_deposit_or_takes_it_back(desk, page):
    deposited(desk, "letters.zip", FILES)
    held = deposited(desk, "letters.zip", {"letter.txt": b"Corrected"})
    with page() as tab:
        signed_in(tab, desk, role="depositor")
        tab.goto(desk.url + held)
        tab.get_by_role("button", name="Take it back").click(timeout=5000)
        sees(tab, "Taken back.")
        tab.goto(f"{desk.url}/asset?id=letters")
        tab.get_by_role("link", name="Send a new version").click()
        chooses(tab, letter=b"Corrected", note=b"New")
        presses(tab, "Deposit")
        sees(tab, "has arrived safely")
        desk.load()
        sees(tab, "New version.")
    assert desk.site.held() == []


def test_no_page_names_a_command_an_option_or_an_inner_name(desk):
    site, staff = desk.site, desk.browser("archivist")
    pages = [deposited(desk, "letters.zip", files) for files in (FILES, {"a.txt": b"1"})]
    site.store(native())
    site.edit("asset-1", fields={"title": "New"})
    site.send({"a.txt": b"1"}, id="asset-1")
    site.store(native(id="gone"))
    site.approve_deletion(ask(site, "gone"))
    answers = [
        staff.get(one) for one in (*pages, "/", "/deposits", "/reviews", "/report", "/asset?id=never", "/search?p=0")
    ]
    answers += [posted(staff, "/asset/remove?id=asset-1&path=never"), posted(staff, "/reviews/0", decision="accept")]
    for answer in answers:
        said = text_of(answer)
        assert not FOR_A_SHELL.search(said) and not re.search(r"Unprocessable|MDQI|SIPType|\(erased\)", said), said
    assert '">edit</a>' not in answers[3].text


def test_advice_for_a_shell_stands_in_a_sentence_of_its_own():
    """So the desk can leave it out of every message, and still name the cause."""
    root, found = Path(gumleaf.__file__).parent, 0
    for path in (*root.rglob("*.py"), *(root / "flows").resolve().rglob("*.py")):
        if re.search(r"/(cli|service|enduro)/|/(wording|edit_command)\.py", str(path)):
            continue
        if not FOR_A_SHELL.search(source := path.read_text()):
            continue
        nodes = list(ast.walk(ast.parse(source)))
        docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        pieces = {id(one) for node in nodes if isinstance(node, ast.JoinedStr) for one in node.values}
        for node in (one for one in nodes if id(one) not in docstrings | pieces):
            parts = node.values if isinstance(node, ast.JoinedStr) else [node] * isinstance(node, ast.Constant)
            text = "".join(str(one.value) if isinstance(one, ast.Constant) else "Something" for one in parts)
            if " " in text and FOR_A_SHELL.search(text):
                found += 1
                assert not FOR_A_SHELL.search(for_the_desk(text)), (path, text)
    assert found > 20


def test_a_review_shows_the_sender_the_owner_the_files_and_the_values(desk):
    deposited(desk, "a.zip", native())
    deposited(desk, "b.zip", {"new.txt": b"New"}, "archivist", "&id=asset-1&title=Other title")
    said = text_of(desk.browser("admin").get("/reviews"))
    for part in (
        "Sent by archivist",
        "depositor has deposited",
        "new.txt added",
        "letter.txt removed",
        "Letters Other title",
    ):
        assert part in said


def test_revisions_are_compared_by_their_fields_and_a_version_is_shown_as_it_was(desk):
    desk.site.store(native(title="First title"))
    desk.site.store(native(FILES | {"big.txt": b"x" * 5000}, title="Second title"))
    desk.site.edit("asset-1", fields={"title": "Third title"})
    staff = desk.browser("archivist")
    old = text_of(staff.get("/asset?id=asset-1&version=1"))
    assert "Title First title" in old and "2 files, 64 B" in old and "Third" not in old
    latest = re.search(r'href="(/asset/differences[^"]*)"', staff.get("/asset/history?id=asset-1").text)[1]
    assert "Title Second title Third title" in text_of(staff.get(latest.replace("&amp;", "&")))


def hidden_values(answer):
    return dict(re.findall(r'name="(nonce|seen)" value="(.*?)"', answer.text))


def test_the_only_admin_cannot_lock_themselves_out(desk):
    admin = desk.browser("admin")
    for answer in (
        posted(admin, "/accounts/role?name=admin", role="reader"),
        posted(admin, "/accounts/remove?name=admin"),
    ):
        assert "only admin" in answer.text
    assert "password is changed" in posted(admin, "/accounts/password?name=admin", password="another lamp").text


def test_a_token_is_issued_once_and_only_when_asked_for(desk):
    admin = desk.browser("admin")
    form = hidden_values(admin.get("/account"))
    tokens = {re.search(r"gumleaf_\w{64}", posted(admin, "/account/token", **form).text)[0] for _ in range(2)}
    assert len(tokens) == 1
    posted(admin, "/account/token", revoke="true")
    assert "none was issued" in posted(admin, "/account/token", **form).text
    assert "gumleaf_" not in posted(admin, "/accounts", name="ada", role="reader", password=PASSWORD).text
    assert [one.token_issued for one in desk.site.users()] == [None, None]


def test_what_was_typed_outlasts_the_session(desk, page):
    desk.site.store(native())
    assert "A long note" in desk.client().post("/asset/edit?id=asset-1", data={"value": "A long note"}).text
    with page() as tab:
        signed_in(tab, desk)
        tab.goto(f"{desk.url}/asset/edit?id=asset-1")
        tab.get_by_role("textbox", name="Description").fill("A long note")
        tab.context.clear_cookies()
        presses(tab, "Save")
        with tab.expect_popup() as opened:
            tab.get_by_role("link", name="Sign in again").click()
        signed_in(opened.value, desk)
        presses(tab, "Save")
        sees(tab, "Updated.")
    assert desk.site.show("asset-1").fields["description"] == ["A long note"]


def test_needs_you_has_only_what_this_person_can_do(desk):
    ada, ben = desk.browser("archivist", "ada"), desk.browser("archivist", "ben")
    desk.site.store(native())
    posted(ada, "/deletions?id=asset-1", reason="An order")
    assert ["to approve" in text_of(one.get("/")) for one in (ada, ben)] == [False, True]
    assert "Approve and erase" not in ada.get("/deletions").text
    dana, broken = desk.browser("depositor"), native(id="x") | {"content/letter.txt": b"Changed"}
    deposited(desk, "a.zip", broken)
    assert ["package rejected" in text_of(one.get("/")) for one in (dana, ada)] == [True, False]
    deposited(desk, "a.zip", native(id="x"))
    last = deposited(desk, "b.zip", broken)
    assert "1 package rejected" in text_of(dana.get("/"))
    assert "Needs you" not in posted(dana, "/deposits/dismiss", key=last.rpartition("/")[2]).text


def test_a_files_deletion_says_what_it_is_of(desk):
    desk.site.store(native(FILES | {"twin.txt": FILES["letter.txt"]}, "letters"))
    asked = text_of(posted(desk.browser("archivist"), "/deletions?id=letters&path=letter.txt", reason="An order"))
    approved = posted(desk.browser("admin"), f"/deletions/{desk.site.deletions()[0].request_id}/approve", sure="true")
    assert "twin.txt" in asked and "Deleted. 2 files of letters" in text_of(approved)


def test_the_stored_deposits_have_the_new_versions(desk):
    deposited(desk, "first.zip", native())
    deposited(desk, "second.zip", native(FILES | {"more.txt": b"More"}))
    assert "second.zip" in desk.browser("depositor").get("/deposits?outcome=stored").text


def test_long_descriptions_can_be_deposited_and_edited_beside(desk, page):
    lines = "\n".join(f"Line {number} of a long description, which goes on and on." for number in range(400))
    desk.site.store(native(), fields={"description": lines})
    with page() as tab:
        signed_in(tab, desk)
        tab.goto(f"{desk.url}/deposit")
        tab.get_by_label("Description").fill("灯" * 5000)
        tab.locator("[name=id]").fill("lamp")
        chooses(tab, lamp=b"Lamp")
        presses(tab, "Deposit")
        sees(tab, "has arrived safely")
        tab.goto(f"{desk.url}/asset/edit?id=asset-1")
        tab.get_by_role("textbox", name="Creator").fill("Quill")
        presses(tab, "Save")
        sees(tab, "Updated.")
    desk.load()
    assert [desk.site.show(id).fields["description"] for id in ("lamp", "asset-1")] == [
        ["灯" * 5000],
        [lines[:MAX_VALUE]],
    ]
    assert lines.encode() in desk.site.retrieve("asset-1", "fullmetadata").path.read_bytes()


def test_head_answers_as_get_does_and_reads_nothing(desk):
    desk.site.store(native())
    (client := desk.browser("archivist")).headers["Authorization"] = f"Bearer {desk.token('archivist')}"
    paths = "/search", "/asset/download?id=asset-1&path=letter.txt", "/api/v1/assets/asset-1/files/letter.txt"
    heads = [(one.status_code, one.content, int(one.headers["content-length"])) for one in map(client.head, paths)]
    assert [one for one in desk.site.log() if one.type == "retrieval"] == []
    assert heads == [(200, b"", len(client.get(path).content)) for path in paths]
    described = client.get("/api/v1/openapi.json").json()["paths"]["/api/v1/assets/{asset_id}/files/{path}"]["get"]
    assert "Range" in [one["name"] for one in described["parameters"]]
