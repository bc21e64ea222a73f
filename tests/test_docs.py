"""The manual says what the product does."""

import re
import subprocess
import tomllib

import pytest

from gumleaf.base import settings
from gumleaf.base.problems import Code
from tests.support.servers import BIN, ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("page", ["README.md", "docs/guides/first-hour.md"])
def test_the_commands_shown_give_the_output_shown(page, prefect_server, tmp_path, monkeypatch):
    """In a console block, `$` starts a command, and `...` in the lines below it stands for anything."""
    monkeypatch.setenv("PATH", str(BIN), prepend=":")
    monkeypatch.setenv("GUMLEAF_HOME", str(tmp_path / "archive"))
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks(page, "console")), re.MULTILINE)
    assert len(steps) >= 3
    for command, shown in steps:
        ran = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
        assert ran.returncode == (3 if shown.startswith("rejected") else 0), (command, ran.stdout, ran.stderr)
        pattern = ".*".join(re.escape(part.strip()) for part in shown.split("..."))
        assert re.fullmatch(pattern, ran.stdout.strip(), re.DOTALL), (command, ran.stdout)


def test_every_setting_and_problem_code_is_documented():
    def first_column(page):
        return {
            name
            for row in re.findall(r"^\| (`.*?) \|", (ROOT / page).read_text(), re.MULTILINE)
            for name in re.findall("`(.*?)`", row)
        }

    assert first_column("docs/reference/settings.md") == set(settings.keys())
    assert first_column("docs/reference/problems.md") == set(Code)


def test_every_example_of_settings_is_valid():
    examples = [tomllib.loads(block) for page in PAGES for block in blocks(page, "toml")]
    assert [example for example in examples if "childWorkflows" in example] == [
        tomllib.loads((ROOT / "deployments/enduro.toml").read_text())
    ]
    assert len([settings.Settings(**example) for example in examples if "childWorkflows" not in example]) >= 4


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    links = {
        (page.parent / target).resolve()
        for page in PAGES
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    }
    assert [link for link in links if not link.exists()] == []
    assert all(f"({page.relative_to(ROOT)})" in PAGES[0].read_text() for page in PAGES[2:])
