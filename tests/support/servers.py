"""Real servers for tests and benchmarks, each on loopback in a temporary folder."""

import glob
import os
import platform
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SERVICES = ROOT / ".services"
BIN = Path(sys.executable).parent
MARKER = b"gumleaf-harmless-test-marker-4f1c9a"
AWS = {
    "AWS_ACCESS_KEY_ID": "test-key",
    "AWS_SECRET_ACCESS_KEY": "test-secret-do-not-show",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


class NotInstalled(Exception):
    pass


def program(*names):
    folders = [
        BIN,
        *SERVICES.glob("*/bin"),
        *SERVICES.glob("clamav/usr/*bin"),
        *glob.glob("/usr/lib/postgresql/*/bin"),
        "/usr/sbin",
    ]
    search = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    if found := next(filter(None, (shutil.which(name, path=search) for name in names)), None):
        return found
    raise NotInstalled(f"{names[0]} is not installed; `make test` installs it")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what="the condition", timeout=120, pause=0.05):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout} s for {what}")
        time.sleep(pause)
    return value


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, ready, stop_signal=15, **options):
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen([str(part) for part in command], stdout=log, stderr=log, **options)
        try:
            wait_for(lambda: process.poll() is not None or ready(), command[0])
            if process.poll() is not None:
                log.seek(0)
                raise RuntimeError(f"{command[0]} ended: {log.read().decode()[-3000:]}")
            yield process
        finally:
            process.send_signal(stop_signal)
            try:
                process.wait(30)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def clamav_environment():
    return os.environ | {"LD_LIBRARY_PATH": str(SERVICES / f"clamav/usr/lib/{platform.machine()}-linux-gnu")}


@contextmanager
def installed(name):
    yield str(SERVICES / name) if (SERVICES / name).is_file() else program(name)


@contextmanager
def clamd(*settings, markers=(MARKER,)):
    """Yields the socket's path and the process. It has a signature for each marker."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "test.ndb").write_text("".join(f"Gumleaf.Test.Marker:0:*:{one.hex()}\n" for one in markers))
        address = folder / "clamd.sock"
        lines = [f"LocalSocket {address}", f"DatabaseDirectory {folder}", "Foreground yes", *settings]
        (folder / "clamd.conf").write_text("\n".join(lines) + "\n")
        environment = clamav_environment() | {"CVD_CERTS_DIR": name}
        with running([program("clamd"), "-c", folder / "clamd.conf"], address.exists, 9, env=environment) as process:
            yield str(address), process


@contextmanager
def oidc_provider():
    command = [program("oidc-provider-mock"), "--port", port := free_port(), "--require-nonce", "true"]
    with running(command, lambda: answers(port), 9, env=os.environ | {"AUTHLIB_INSECURE_TRANSPORT": "1"}):
        yield f"http://127.0.0.1:{port}"


def shipped_clamd(*settings):
    """A clamd with deployments/clamd.conf, but for the lines that tie it to a machine."""
    lines = (ROOT / "deployments/clamd.conf").read_text().splitlines()
    return clamd(*(line for line in lines if not line.startswith(("Local", "Database", "User", "Log"))), *settings)


@contextmanager
def postgres(*, durable=False):
    """Yields a function that makes a new database and returns its URL. It has `restart` too."""
    import psycopg

    user = {"user": "nobody", "group": "nogroup"} if os.geteuid() == 0 else {}
    port = free_port()
    base = f"postgresql://gumleaf:db-secret-do-not-show@127.0.0.1:{port}"

    def ready():
        try:
            psycopg.connect(f"{base}/postgres").close()
        except psycopg.OperationalError:
            return False
        return True

    def new_database():
        with psycopg.connect(f"{base}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {(name := 'a' + uuid.uuid4().hex)}")
        return f"{base}/{name}"

    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, **user)
        initdb = [
            program("initdb"),
            "-D",
            folder,
            "-U",
            "gumleaf",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--locale=C",
            "--no-sync",
        ]
        subprocess.run(initdb, check=True, capture_output=True, cwd="/", **user)
        options = ["-p", port, "-h", "127.0.0.1", "-k", "", "-N", "300", *([] if durable else ["-F"])]
        with ExitStack() as stack:

            def restart():
                stack.close()
                stack.enter_context(running([program("postgres"), "-D", folder, *options], ready, 2, cwd="/", **user))

            restart()
            new_database.restart = restart
            yield new_database


@contextmanager
def moto():
    port = free_port()
    command = [sys.executable, "-m", "tests.support.moto_s3", port]
    with running(command, lambda: answers(port), env=os.environ | AWS, cwd=ROOT):
        yield f"http://127.0.0.1:{port}"


@contextmanager
def seaweedfs():
    ports = {name: free_port() for name in ("master", "volume", "filer", "s3")}
    endpoint = f"http://127.0.0.1:{ports['s3']}"

    def takes_writes():
        try:
            s3_client(endpoint).put_object(Bucket=new_bucket(endpoint), Key="probe", Body=b"x" * 5000)
        except Exception:
            return False
        return True

    with tempfile.TemporaryDirectory() as folder:
        command = [program("weed"), "server", "-s3", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
        command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=2000"]
        for name, port in ports.items():
            command += [f"-{name}.port={port}", f"-{name}.port.grpc={free_port()}"]
        with running(command, lambda: answers(ports["s3"]) and takes_writes(), 9, env=os.environ | AWS, cwd=folder):
            yield endpoint


def s3_client(endpoint):
    import boto3

    keys = {"aws_access_key_id": AWS["AWS_ACCESS_KEY_ID"], "aws_secret_access_key": AWS["AWS_SECRET_ACCESS_KEY"]}
    return boto3.client("s3", endpoint_url=endpoint, region_name="us-east-1", **keys)


def new_bucket(endpoint):
    s3_client(endpoint).create_bucket(Bucket=(name := f"b{uuid.uuid4().hex[:16]}"))
    return name


@contextmanager
def temporal():
    port = free_port()
    command = [program("temporal"), "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port]
    command += ["--dynamic-config-value", "frontend.enableServerVersionCheck=false"]

    def ready():
        describe = [command[0], "operator", "namespace", "describe", "-n", "default", "--address", f"127.0.0.1:{port}"]
        return answers(port) and subprocess.run(describe, capture_output=True).returncode == 0

    with running(command, ready, 9):
        yield f"127.0.0.1:{port}"
