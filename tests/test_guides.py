"""The guides can be followed."""

import html
import re
import shutil

import pytest

from tests.archivematica.aips import packed
from tests.archivematica.stand_in import KEY, USER, storage_service, uuid
from tests.support.servers import ROOT
from tests.support.transcripts import follow, in_this_process

GUIDES = sorted(ROOT.glob("docs/guides/*.md"))
IMPORT = ROOT / "docs/guides/leaving-archivematica.md"


@pytest.fixture
def practice(site, monkeypatch):
    """The place that the first guide has its reader make."""
    shutil.copytree(ROOT / "examples", site.folder / "practice/examples")
    monkeypatch.chdir(site.folder / "practice")
    monkeypatch.setenv("GUMLEAF_HOME", str(site.folder / "practice/archive"))
    monkeypatch.setenv("GUMLEAF_CLAMAV__SOCKET", str(site.folder / "no-clamd"))


@pytest.mark.parametrize("guide", [one for one in GUIDES if one != IMPORT], ids=lambda one: one.stem)
def test_the_commands_of_a_guide_give_the_output_shown(guide, practice):
    follow(guide, in_this_process)


def test_the_commands_for_leaving_archivematica_give_the_output_shown(practice):
    with storage_service() as service:
        for id in map(uuid, (1, 2)):
            service.add(id, packed(id))
        follow(IMPORT, in_this_process, address=service.url, user=USER, key=KEY)


def test_what_a_guide_prints_in_bold_is_a_label_at_the_desk():
    templates = html.unescape("".join(one.read_text() for one in ROOT.glob("src/gumleaf/web/templates/*.html")))
    templates += re.sub(r'{{ "version " .*? else "all" }}', "all", templates)
    labels = {" ".join(one.split()) for guide in GUIDES for one in re.findall(r"\*\*([^*]+)\*\*", guide.read_text())}
    assert len(labels) > 40
    assert {label for label in labels if not re.search(rf'[>"] ?{re.escape(label)}[<":,{{\s]', templates)} == set()
