"""Jobs for a helper, which do what a misled parser might."""

import os
import socket
import subprocess


def tried(action, *arguments):
    try:
        globals()[action](*arguments)
    except (OSError, subprocess.CalledProcessError):
        return "refused"
    return "done"


def read(path):
    with open(path, "rb") as file:
        file.read()


def write(path):
    with open(path, "ab") as file:
        file.write(b"more")


def read_by_a_program(path):
    subprocess.run(["cat", path], check=True)


def empty(path):
    os.truncate(path, 0)


def open_to_all(path):
    os.chmod(path, 0o777)


def signal(process):
    os.kill(process, 0)


def send(family, kind, address):
    with socket.socket(family, kind) as client:
        address = address if isinstance(address, str) else tuple(address)
        if kind == socket.SOCK_STREAM:
            client.connect(address)
        else:
            client.sendto(b"hello", address)


def surroundings(path):
    """The process, the files that lie with its own, its variables, and what it has open."""
    descriptors = [os.path.realpath(f"/proc/self/fd/{number}") for number in os.listdir("/proc/self/fd")]
    files = [name for folder in (os.path.dirname(path), os.environ["TMPDIR"]) for name in os.listdir(folder)]
    write(f"{os.environ['TMPDIR']}/notes")
    return os.getpid(), files, dict(os.environ), descriptors


def link_as_result(result, target):
    os.symlink(target, result)


listing, remove = os.listdir, os.unlink
