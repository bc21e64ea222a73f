"""A command's standby: a process that runs its flows, and stays a while for the next command.

That command then neither imports Prefect nor starts a server. A standby serves only commands that would run just as
it does: with the same user, variables, limits and view of the files. `standby_process.py` is the other side.
"""

import fcntl
import hashlib
import os
import signal
import socket
import struct
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, BinaryIO, Literal, TypeVar

from gumleaf.api import Archive
from gumleaf.base import idling
from gumleaf.base.home import Home
from gumleaf.base.problems import GumleafError, process_ended
from gumleaf.model.actors import Actor
from gumleaf.model.operation import Operation
from gumleaf.service.secret_files import open_private, private_folder
from gumleaf.service.server import served, settings_files_of_prefect

T = TypeVar("T")
READY = b"ready"
_SECONDS_TO_ANSWER, _SECONDS_TO_START = 5, 60
_OF_THE_SHELL = ("_", "PWD", "OLDPWD", "SHLVL")
_RIGHTS = ("Umask", "Uid", "Gid", "Groups", "Cap", "NoNewPrivs", "Seccomp", "Cpus_allowed")
_OF_THIS_PROCESS = ("/dev/std", "/dev/fd/", "/dev/tty", "/proc/")


class ArchiveWithStandby(Archive):
    """The archive as commands use it."""

    def run(self, operation: Operation[T]) -> T:
        with reached(Home(self.home), operation) as standby:
            return standby.run(self.actor, operation.from_here()) if standby else super().run(operation)


class Standby:
    def __init__(self, link: socket.socket, pipe: Connection, pid: int) -> None:
        self._link, self._pipe, self._pid = link, pipe, pid

    def run(self, actor: Actor, operation: Operation[T]) -> T:
        """It shows its progress on this process's standard error, and hears its Ctrl-C."""
        try:
            with _passing_on_ctrl_c(self._pid), _opened(os.curdir) as folder:
                socket.send_fds(self._link, [b"."], [folder, 2])
                self._pipe.send((actor, operation))
                result: T
                result, failure = self._pipe.recv()
        except (EOFError, OSError):
            raise process_ended() from None
        if failure:
            raise _as_an_error(*failure)
        return result


@contextmanager
def reached(home: Home, operation: Operation[Any]) -> Iterator[Standby | None]:
    """It is started if need be. None where the command must do the work itself, as while another has the standby."""
    with ExitStack() as stack:
        found = None
        if _may_be_of_use() and not _names_an_open_file(operation):
            with suppress(OSError, GumleafError):  # The command meets the cause again, if it matters.
                fcntl.flock(stack.enter_context(lock_file(home, "turn")), fcntl.LOCK_EX | fcntl.LOCK_NB)
                if not idling.seconds(home):
                    _dismiss(home)
                elif os.access(os.curdir, os.X_OK) and sys.stderr:
                    own = _fingerprint(home)
                    found = _greeted(home, own, stack, _SECONDS_TO_ANSWER) or _started(home, own, stack)
        if found is None:
            stack.close()
        yield found


def end(home: Home, say: Callable[[str], None]) -> bool:
    """Waits for the command that is using it, and then until it has ended with its server. False if there is none."""
    if sys.platform != "linux" or not home.prefect.exists():
        return False
    with lock_file(home, "turn") as turn, lock_file(home, "life") as life:
        try:
            fcntl.flock(turn, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say("Waiting for the command that is using it.")
            fcntl.flock(turn, fcntl.LOCK_EX)
        was_there = _dismiss(home)
        fcntl.flock(life, fcntl.LOCK_EX)
    return was_there


def _dismiss(home: Home) -> bool:
    with ExitStack() as stack, suppress(ConnectionError):
        if ends := _connected(home, stack):
            ends[1].send_bytes(b"")  # No fingerprint is empty, so the standby ends.
            return True
    return False


def lock_file(home: Home, name: Literal["turn", "life"]) -> BinaryIO:
    """A command holds the turn while it uses the standby. Each standby shares the other lock until it has ended."""
    return open_private(private_folder(home) / f"standby-{socket.gethostname()}.{name}", keep_content=True)


def _may_be_of_use() -> bool:
    """Not for a container's first process, which it would not outlast, nor in dev mode, which shows tracebacks."""
    return sys.platform == "linux" and not ("prefect" in sys.modules or os.getpid() == 1 or sys.flags.dev_mode)


def _address(home: Home) -> str:
    """It is no file, so that a copy of the home has none, and a standby that was killed leaves none."""
    return f"\0gumleaf-{os.getuid()}-{hashlib.sha256(bytes(home.path)).hexdigest()[:32]}"


def is_to_this_user(link: socket.socket) -> bool:
    uid: int = struct.unpack("iII", link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1]
    return uid == os.geteuid()


def _connected(home: Home, stack: ExitStack) -> tuple[socket.socket, Connection] | None:
    link = stack.enter_context(socket.socket(socket.AF_UNIX))
    link.setblocking(False)  # Anyone may listen at that address, and never answer.
    if link.connect_ex(_address(home)) or not is_to_this_user(link):
        return None
    link.setblocking(True)
    return link, stack.enter_context(Connection(os.dup(link.fileno())))


def _greeted(home: Home, fingerprint: bytes, stack: ExitStack, patience: float) -> Standby | None:
    """None if no standby answers. One that has another fingerprint ends, so that a new one can start."""
    with suppress(EOFError, OSError):
        if ends := _connected(home, stack):
            link, pipe = ends
            pipe.send_bytes(fingerprint)
            word, _, pid = (pipe.recv_bytes() if pipe.poll(patience) else b"").partition(b" ")
            if word == READY:
                return Standby(link, pipe, int(pid))
            link.shutdown(socket.SHUT_RDWR)
    return None


def _started(home: Home, fingerprint: bytes, stack: ExitStack) -> Standby | None:
    with socket.socket(socket.AF_UNIX) as listener, open_private(home.prefect / "standby.log") as log:
        listener.bind(_address(home))
        listener.listen()
        command = [sys.executable, "-P", "-m", "gumleaf.cli.standby_process", str(home.path), str(listener.fileno())]
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=log, stderr=log, pass_fds=[listener.fileno()], start_new_session=True
        )
    assert process.stdin
    with process.stdin as told:
        told.write(fingerprint)
    process.returncode = 0  # Nobody waits for it.
    return _greeted(home, fingerprint, stack, _SECONDS_TO_START)


def _fingerprint(home: Home) -> bytes:
    """A digest of all that shapes how a command runs. Only one who can read the home can work it out."""
    variables = sorted(pair for pair in os.environ.items() if pair[0] not in _OF_THE_SHELL)
    rights = [line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith(_RIGHTS)]
    limits = [Path(f"/proc/self/{name}").read_text() for name in ("limits", "cgroup")], os.nice(0)
    view = [os.readlink(f"/proc/self/ns/{name}") for name in ("mnt", "user", "pid")], os.stat("/")[1:3]
    program = sys.prefix, __file__, [_stamp(file) for file in settings_files_of_prefect()]
    return hashlib.sha256(ascii([variables, rights, limits, view, program, state_of(home)]).encode()).digest()


def state_of(home: Home) -> object:
    """It changes once the home has been deleted or restored, and when `gumleaf serve` starts or stops."""
    endpoint, witness = served(home), _stamp(home.restore_witness)
    return witness and home.identity(), witness, endpoint and endpoint.key


def _stamp(file: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        return (status := file.stat()).st_ino, status.st_ctime_ns
    return None


def _names_an_open_file(operation: Operation[Any]) -> bool:
    given = (
        one for value in vars(operation).values() for one in (value.values() if isinstance(value, Mapping) else [value])
    )
    return any(isinstance(one, str) and one.startswith(_OF_THIS_PROCESS) for one in given)


@contextmanager
def _opened(folder: str) -> Iterator[int]:
    descriptor = os.open(folder, os.O_PATH)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def _passing_on_ctrl_c(pid: int) -> Iterator[None]:
    """If the standby was done before it heard, the command stops all the same."""
    heard = []

    def pass_on(number: int, _: object) -> None:
        heard.append(number)
        with suppress(ProcessLookupError):
            os.kill(pid, number)

    if (before := signal.getsignal(signal.SIGINT)) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, pass_on)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
        if heard:
            raise KeyboardInterrupt


def _as_an_error(kind: type[BaseException], said: Any) -> BaseException:
    if not issubclass(kind, GumleafError):
        return kind(said)
    GumleafError.__init__(error := kind.__new__(kind), said)  # A subclass may take other arguments.
    return error
