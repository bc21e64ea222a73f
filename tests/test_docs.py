"""The manual says what the product does."""

import json
import re
import tomllib
from contextlib import suppress

import pytest

from gumleaf import Archive
from gumleaf.base import settings
from gumleaf.base.problems import GumleafError
from tests.support.servers import BIN, ROOT
from tests.support.transcripts import blocks, follow, in_a_shell
from tools import reference

README = ROOT / "README.md"
MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [README, ROOT / "CHANGELOG.md", *MANUAL]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_commands_of_the_readme_give_the_output_shown(prefect_server, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(BIN), prepend=":")
    monkeypatch.setenv("GUMLEAF_HOME", str(tmp_path / "archive"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    follow(README, in_a_shell)


def test_no_generated_page_is_stale():
    written = {page: page.read_text() for page in reference.FOLDER.iterdir()}
    assert written == reference.pages(), "Run `make docs`."


def test_the_page_of_metrics_has_every_gauge(site):
    listed = re.findall(r"^\| `(\w+)", (reference.FOLDER / "metrics.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(re.findall(r"^# TYPE (\w+)", site.metrics(), re.MULTILINE))


def test_the_page_of_records_has_every_key_of_a_stored_file(site):
    site.ingest(site.package({"diary.txt": b"A cormorant."}), "papers")
    [listing] = site.home.glob("storage/**/files.jsonl")
    keys = {key for line in listing.read_text().splitlines() for key in json.loads(line)}
    page = (reference.FOLDER / "records.md").read_text() + (ROOT / "docs/programmers/storage.md").read_text()
    assert keys and [key for key in keys if f"| `{key}` |" not in page] == []


def test_every_example_of_settings_is_valid():
    examples = [tomllib.loads(block) for page in PAGES for block in blocks(page, "toml")]
    assert len([settings.Settings(**example) for example in examples]) >= 4


def test_the_entries_for_enduro_name_the_workflows_that_are_served_by_default():
    entries, served = tomllib.loads((ROOT / "deployments/enduro.toml").read_text()), settings.Settings().enduro
    assert [(one["type"], one["taskQueue"], one["workflowName"]) for one in entries["childWorkflows"]] == [
        (kind, served.task_queue, getattr(served, f"{kind}_workflow"))
        for kind in ("preprocessing", "poststorage", "postbatch")
    ]


def test_every_link_leads_to_a_file_and_its_heading():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    assert [page for page in MANUAL if f"({page.relative_to(ROOT)})" not in README.read_text()] == []


def seen_by(archive):
    """In the words of the table."""

    def can_open(**version):
        with suppress(GumleafError):
            return b"cormorant" in b"".join(archive.open_file("papers", "diary.txt", **version).chunks())
        return False

    def has_the_name(**version):
        with suppress(GumleafError):
            return "diary.txt" in [file.path for file in archive.show("papers", **version).contents]
        return False

    def has_the_words(**options):
        with suppress(GumleafError):
            return bool(archive.search("text:cormorant", **options))
        return False

    def can_override():
        with suppress(GumleafError):
            return archive.retrieve("papers", file="diary.txt", override="A reason").outcome == "delivered"
        return False

    is_earlier = has_the_name(version=1) and not has_the_name()
    seen = {
        "name": has_the_name() or is_earlier,
        "words": has_the_words() or has_the_words(all_versions=True),
        "content": can_open() or can_open(version=1),
        "content with an override": not can_open() and can_override(),
        "in earlier versions": is_earlier,
    }
    return ", ".join(what for what, is_so in seen.items() if is_so).capitalize() or "Nothing"


def delete(site):
    second_person = Archive(site.home, token=site.add_user("ben", "archivist").token)
    second_person.approve_deletion(site.request_deletion("papers", "A reason", file="diary.txt").request_id)


FATES = {
    "Open": lambda site: None,
    "Removed by an edit": lambda site: site.edit("papers", remove="diary.txt"),
    "Restricted": lambda site: site.restrict("papers", "A reason", path="diary.txt"),
    "Restricted and hidden": lambda site: site.restrict("papers", "A reason", path="diary.txt", hide=True),
    "Withdrawn for deletion": lambda site: site.request_deletion("papers", "A reason", file="diary.txt"),
    "Deleted": delete,
}


@pytest.mark.parametrize("fate", FATES)
def test_each_person_sees_what_the_table_says(site, fate):
    [row] = re.findall(rf"^\| {fate} \| (.*) \|$", (ROOT / "docs/archivists/access.md").read_text(), re.MULTILINE)
    staff, with_a_pass, others = row.split(" | ")
    roles = {"staff": "archivist", "rhea": "reader", "reader": "reader", "depositor": "depositor"}
    people = {name: Archive(site.home, token=site.add_user(name, role).token) for name, role in roles.items()}
    people["public"] = site.seen_by(None)
    people["depositor"].ingest(site.package({"diary.txt": b"A cormorant.", "other.txt": b"Fog."}), "papers")
    site.set_audience("papers", "public", masters=True)
    site.examine()
    FATES[fate](site)
    site.add_grant("rhea", "papers", "reader", until="2999-01-01", restricted=True, reason="Thesis")
    expected = dict.fromkeys(people, others) | {"staff": staff, "rhea": with_a_pass}
    assert {name: seen_by(archive) for name, archive in people.items()} == expected
