"""The built wheel and a git URL, used with the checkout gone."""

import os
import re
import shutil
import site as python_site
import subprocess
import sys
import zipfile
from itertools import takewhile

import httpx
import pytest

from gumleaf.operations import every_operation
from gumleaf.service import deployments
from tests.support import packages, prefect_api, servers
from tests.support.packages import FILES, native
from tests.support.prefect_api import run_deployment
from tests.support.servers import BIN, ROOT
from tests.support.site import without_a_server


def sh(*command, **options):
    ran = subprocess.run([str(part) for part in command], capture_output=True, text=True, **options)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


def install(source, venv, *options):
    """Only gumleaf is installed. Its dependencies are borrowed from this environment, without its editable link."""
    sh(BIN / "uv", "venv", "--python", sys.executable, venv)
    sh(BIN / "uv", "pip", "install", "--python", venv / "bin/python", "--no-deps", *options, source)
    (next(venv.glob("lib/*/site-packages")) / "borrowed.pth").write_text(python_site.getsitepackages()[0])
    assert str(venv) in sh(venv / "bin/python", "-c", "import gumleaf.flows as f; print(f.__file__)", cwd="/")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    checkout = folder / "checkout"
    shutil.copytree(
        ROOT, checkout, symlinks=True, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build")
    )
    sh("git", "init", "-q", checkout)
    sh("git", "add", ".", cwd=checkout)
    sh("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-qm", "Test", cwd=checkout)
    sh(BIN / "uv", "build", "--wheel", "--out-dir", folder, checkout)
    install(f"git+{checkout.as_uri()}", folder / "from-git")
    install(next(folder.glob("*.whl")), folder / "from-wheel", "--compile-bytecode")
    shutil.rmtree(checkout)
    return folder


def test_the_wheel_holds_the_whole_tree_under_one_name(built):
    packed = {name for name in zipfile.ZipFile(next(built.glob("*.whl"))).namelist() if ".dist-info/" not in name}
    walked = os.walk(ROOT / "src/gumleaf", followlinks=True)
    tree = {
        os.path.relpath(f"{folder}/{name}", ROOT / "src")
        for folder, _, names in walked
        for name in names
        if "__pycache__" not in folder
    }
    assert packed == tree


def test_a_git_url_installs_what_the_wheel_does(built):
    def installed(source):
        root = next((built / source).glob("lib/*/site-packages/gumleaf"))
        files = (path for path in root.rglob("*") if path.is_file() and path.suffix != ".pyc")
        return {path.relative_to(root): path.read_bytes() for path in files}

    assert installed("from-git") == installed("from-wheel")
    assert sh(built / "from-git/bin/gumleaf", "--version").startswith("gumleaf")


def test_the_demo_runs_serves_its_desk_and_leaves_the_users_archive_alone(built, tmp_path):
    environment = without_a_server()
    environment |= {"GUMLEAF_HOME": str(tmp_path / "mine"), "GUMLEAF_STORAGE__LOCATIONS": str(tmp_path / "storage")}
    options = {"env": environment, "cwd": tmp_path, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([built / "from-wheel/bin/gumleaf", "demo", "--show"], text=True, **options) as demo:
        try:
            shown = "".join(takewhile(lambda line: not line.startswith("Stop with"), demo.stdout))
            steps = ("stored", "metadata updated", "version 2", "rejected", "Two barques", "repaired", "delivered")
            assert all(word in shown for word in (*steps, "does not find it", "ferry crosses", "Inbox:")), shown
            desk, public, inbox = (
                re.search(rf"{start} +(\S+)", shown)[1] for start in ("admin at", "Public:", "Inbox:")
            )
            assert "Make the admin" in httpx.get(desk, timeout=120, trust_env=False).text
            found = httpx.get(f"{public}/search?q=Müritz", timeout=120, trust_env=False).text
            assert "Guide to Kap" in found and "Letters from" not in found
        finally:
            demo.terminate()
            demo.communicate()
    assert demo.returncode == 0 and not os.listdir(tmp_path) and not os.path.exists(inbox)


def registered(api):
    with prefect_api.client(api) as server:
        found = server.post("/deployments/filter", json={"work_pools": {"name": {"any_": ["gumleaf"]}}}).json()
    keys = ("entrypoint", "tags", "work_pool_name", "parameters", "parameter_openapi_schema", "description")
    return {
        d["name"]: (
            [d[key] for key in keys],
            d["pull_steps"] or [],
            [s["schedule"]["cron"] for s in d["schedules"]],
        )
        for d in found
    }


def test_prefect_yaml_and_gumleaf_deploy_agree_and_a_process_worker_runs_them(built, live, prefect_server, tmp_path):
    api, installed = prefect_server.api_url, built / "from-wheel/bin"
    options = {
        "cwd": tmp_path,
        "env": os.environ | {"GUMLEAF_HOME": str(live.home), "PREFECT_WORKER_QUERY_SECONDS": "1"},
    }
    deployments.make_pool("gumleaf")
    (project := tmp_path / "project").mkdir()
    shutil.copy(ROOT / "prefect.yaml", project)

    with prefect_api.without_other_deployments(prefect_server) as server:
        sh(installed / "python", "-m", "prefect", "--no-prompt", "deploy", "--all", **options | {"cwd": project})
        shutil.rmtree(project)
        by_prefect = registered(api)
        server.delete_schedules()
        worker = [installed / "python", "-m", "prefect", "worker", "start", "--pool", "gumleaf"]
        with servers.running(worker, lambda: True, **options):
            assert run_deployment(api, "load-sip", path=str(live.package(native())))["name"] == "Stored"
        assert packages.content(live.retrieve("asset-1").path) == FILES
        server.delete_deployments()
        sh(installed / "gumleaf", "deploy", **options)
        assert registered(api) == by_prefect and len(by_prefect) == len(every_operation())


def test_every_parameter_of_every_deployment_is_typed_and_described():
    assert (ROOT / "prefect.yaml").read_text() == deployments.as_prefect_yaml() + "\n"
    for operation in every_operation():
        for name, schema in deployments.deployment_of(operation, None)._parameter_openapi_schema.properties.items():
            is_edited_as_json = name in ("fields", "add", "move")
            assert schema["description"] and (is_edited_as_json or schema.keys() & {"type", "anyOf"}), (operation, name)
