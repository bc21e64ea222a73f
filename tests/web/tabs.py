"""What a person does in a tab of Chromium."""

from playwright.sync_api import expect

from tests.web.desks import PASSWORD


def chooses(tab, **files):
    chosen = [{"name": f"{name}.txt", "mimeType": "text/plain", "buffer": data} for name, data in files.items()]
    tab.locator("input[type=file]").first.set_input_files(chosen)


def presses(tab, name):
    tab.get_by_role("button", name=name, exact=True).click()


def sees(tab, text):
    expect(tab.locator("main")).to_contain_text(text, timeout=30_000)


def pastes(tab, label, text):
    """Playwright's `fill` takes seconds for a thousand lines."""
    tab.get_by_role("textbox", name=label).evaluate("(box, text) => { box.value = text; }", text)


def signed_in(tab, desk, url=None, role="archivist"):
    """Without the form, which `test_browser.py` fills in."""
    desk.token(role)
    form = {"name": role, "password": PASSWORD}
    assert tab.request.post(f"{url or desk.url}/sign-in", form=form, max_redirects=0).status == 303
