"""What an operator gets wrong on the first day, and what gumleaf says to it."""

import os
import pwd
import runpy
import subprocess
import sys

import pytest
from prefect.settings import temporary_settings
from typer.testing import CliRunner

from gumleaf import blocks
from gumleaf.base import settings
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, SystemFault, UsageError
from gumleaf.cli import app
from gumleaf.service import connection, serve
from gumleaf.service.server import Endpoint
from tests.support import servers

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("GUMLEAF_HOME", str(tmp_path))
    return lambda *arguments: CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


@pytest.mark.parametrize(
    "start",
    [
        lambda home: serve.serve(home, 0, 0, print),
        lambda home: serve.serve_desk(home, 0, print),
        lambda home: serve.serve_worker(home, "refused", 1, None, print, loads=False),
    ],
    ids=["serve", "desk", "worker"],
)
def test_a_service_with_the_wrong_password_does_not_start(start, tmp_path, prefect_server, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with temporary_settings({"api.auth_string": "a:wrong"}), pytest.raises(SystemFault, match="API_AUTH_STRING"):
        start(Home.at(tmp_path))


def test_the_doctor_tells_a_wrong_password_from_an_outage(live):
    with temporary_settings({"api.auth_string": "a:wrong"}):
        [failed] = [check for check in live.doctor() if check.verdict == "failed"]
    assert failed.service == "prefect" and "PREFECT_API_AUTH_STRING" in failed.message


def test_a_service_may_start_before_its_server():
    connection.require_admission(Endpoint(f"http://127.0.0.1:{servers.free_port()}/api"))


def test_a_command_names_the_variable_to_correct(live):
    for wrong, advice in (
        ({"api.auth_string": "a:wrong"}, "PREFECT_API_AUTH_STRING"),
        ({"api.url": f"http://a:secret@127.0.0.1:{servers.free_port()}/api"}, "correct PREFECT_API_URL"),
        ({}, "set PREFECT_API_URL to the server that has it"),
    ):
        live.configure(catalogue__block="never-saved")
        with temporary_settings(wrong), pytest.raises(SystemFault, match=advice) as raised:
            live.status()
        assert raised.value.problems[0].code == (Code.PREFECT_UNAVAILABLE if wrong else Code.SETTINGS_INVALID)
        assert "secret" not in str(raised.value)


def test_status_advises_serve_only_where_no_server_is_named(run, monkeypatch):
    monkeypatch.setenv("PREFECT_API_URL", "http://127.0.0.1:1/api")
    assert "gumleaf serve" not in run("status")
    monkeypatch.delenv("PREFECT_API_URL")
    assert "gumleaf serve" in run("status")


def test_the_script_saves_a_storage_block_alone(live, monkeypatch, capsys):
    monkeypatch.delenv("CATALOGUE_URL", raising=False)
    monkeypatch.setenv("STORAGE_URL", "s3://bucket/prefix")
    monkeypatch.setenv("AWS_REGION", "eu-north-1")
    monkeypatch.setattr(sys, "argv", ["save_blocks.py", "by-script"])
    runpy.run_path(str(servers.ROOT / "deployments/save_blocks.py"))
    live.configure(storage__locations=[capsys.readouterr().out.split('"')[1]])
    [location] = blocks.resolve(settings.load(live._home)).storage.locations
    assert (location.url, location.region) == ("s3://bucket/prefix", "eu-north-1")


@as_root
@pytest.mark.parametrize("command", ["rebuild", "password"])
def test_root_is_kept_out_of_another_users_archive(command, run, tmp_path):
    os.chown(Home.at(tmp_path).make().claimed, pwd.getpwnam("nobody").pw_uid, -1)
    with pytest.raises(UsageError, match="sudo -u nobody gumleaf --home"):
        run(command)
    assert not (tmp_path / "catalogue.db").exists()


@as_root
def test_a_current_folder_that_is_closed_to_the_user_is_explained(tmp_path):
    tmp_path.chmod(0o700)
    script = "import os; from gumleaf.service import connection; os.setuid(65534); connection.configured_url()"
    ran = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert "may not enter the current folder" in ran.stderr
