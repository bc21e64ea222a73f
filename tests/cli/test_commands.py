import json
import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from gumleaf.base.problems import UsageError
from gumleaf.cli import app
from gumleaf.sip.packing import pack
from tests.support.packages import FILES, native
from tests.support.site import gumleaf

INGEST_KEYS = {"outcome", "external_id", "asset_id", "version", "revision", "files", "bytes", "virus_scan", "states"}


def lines(ran):
    return [json.loads(line) for line in ran.stdout.splitlines()]


def invoked(site, *arguments):
    """In this process, which is far quicker, but skips how `main` ends with an error."""
    return CliRunner().invoke(app, [*map(str, arguments)], env={"GUMLEAF_HOME": str(site.home)}, catch_exceptions=False)


def test_json_is_one_object_a_line_and_the_status_tells_the_outcome(live):
    ran = live.cli("ingest", live.package(FILES), live.package(native()), "--json")
    assert (ran.returncode, ran.stderr, [line["outcome"] for line in lines(ran)]) == (3, "", ["rejected", "stored"])
    assert INGEST_KEYS | {"problems", "warnings", "ingest_id", "flow_run_id"} <= lines(ran)[1].keys()
    assert lines(ran)[0]["problems"][0].keys() == {"code", "path", "message"}
    for command in (["list"], ["search", "letters"], ["show", "asset-1"]):
        [asset] = lines(invoked(live, *command, "--json"))
        assert (asset["external_id"], asset["version"], asset["revision"], asset["title"]) == (
            "asset-1",
            1,
            1,
            "Letters",
        )
    ran = live.cli("show", "nothing", "--json")
    assert (ran.returncode, lines(ran)[0]["outcome"]) == (3, "not_found")
    for path in (*live.stored_files("aip.tar"), *live.stored_files("*.parity")):
        path.write_bytes(b"Lost")
    for command in (["retrieve", "asset-1"], ["audit"]):
        ran = invoked(live, *command, "--json")
        assert (ran.exit_code, lines(ran)[0]["outcome"]) == (3, "damaged")
    ran = live.configure(clamav__enabled=True).cli("ingest", live.package(native()))
    assert ran.returncode == 1 and "scanner-unavailable" in ran.stdout and "Traceback" not in ran.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["ingest"],
        ["ingest", "a", "b", "--id", "x"],
        ["retrieve", "x", "--format", "rar"],
        ["search", "--since", "May"],
        ["search", "--jsno"],
        ["pack", "none", "--id", "x", "-o", "x.zip"],
    ],
)
def test_wrong_usage_ends_with_2(site, arguments):
    ran = site.cli(*arguments)
    assert (ran.returncode, ran.stdout) == (2, "") and "Error" in ran.stderr


def test_pack_overwrites_nothing_and_refuses_pipes(site):
    folder = site.package(FILES, "folder")
    assert invoked(site, "pack", folder, "--id", "x", "-o", site.folder / "s.zip").exit_code == 0
    for taken in (folder / "inside.zip", site.folder / "s.zip"):
        with pytest.raises(UsageError):
            pack(folder, taken, "x", {}, False)
    os.mkfifo(folder / "pipe")
    assert site.cli("pack", folder, "--id", "x", "-o", site.folder / "t.zip").returncode == 3
    assert not (site.folder / "t.zip").exists()


def test_names_cannot_control_the_terminal(site):
    site.store(native({"\x1b[2Jname\n[bold]": b"x"}, title="[red]\u202etitle"))
    shown = site.cli("show", "asset-1").stdout + site.cli("search", "name", "-title").stdout + site.cli("list").stdout
    assert "\x1b" not in shown and "\u202e" not in shown and "\\x1b[2Jname\\n[bold]" in shown and "[red]" in shown


def test_help_has_examples_and_the_shell_completes():
    assert "gumleaf ingest --dry-run" in gumleaf("ingest", "--help").stdout
    asking = {"_GUMLEAF_COMPLETE": "complete_bash", "COMP_WORDS": "gumleaf retrieve x --format ta", "COMP_CWORD": "4"}
    assert gumleaf(environment=asking).stdout.split() == ["tar", "tar.gz"]


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["--help"], {"prefect", "sqlalchemy", "pydantic"}), (["search", "x"], {"prefect", "alembic", "lxml"})],
)
def test_quick_commands_import_nothing_heavy(site, arguments, unwanted):
    site.list()
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "gumleaf", "--home", site.home, *arguments],
        capture_output=True,
        text=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "typer" in imported and not imported & unwanted
