"""A command's standby: `python -m gumleaf.cli.standby_process HOME DESCRIPTOR_OF_A_LISTENING_SOCKET`.

Its standard input has the fingerprint of the commands that it serves.
"""

import fcntl
import gc
import hmac
import os
import select
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection

from gumleaf.api import Archive
from gumleaf.base import idling
from gumleaf.base.children import SECONDS_AS_AN_ORPHAN
from gumleaf.base.home import Home
from gumleaf.base.problems import UsageError, classify
from gumleaf.cli import standby
from gumleaf.service.connection import disconnect

_SECONDS_TO_GREET = 5
_LOOK_EVERY = 0.5


def main(home: Home, listener: socket.socket, fingerprint: bytes) -> None:
    gc.set_threshold(50_000, 20, 100)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with standby.lock_file(home, "life") as life:
        fcntl.flock(os.dup(life.fileno()), fcntl.LOCK_SH)
    # Log handlers keep this stream. The processes that this one starts keep the first, since they outlast a command.
    sys.stderr = open(os.dup(2), "w", 1, errors="backslashreplace")  # noqa: SIM115
    state, started, patience = standby.state_of(home), time.time(), idling.seconds(home)
    until = time.monotonic() + _SECONDS_TO_GREET
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        while time.monotonic() < until and standby.state_of(home) == state:
            if not select.select([listener], [], [], _LOOK_EVERY)[0]:
                continue
            link = stack.enter_context(listener.accept()[0])
            pipe = stack.enter_context(Connection(os.dup(link.fileno())))
            with suppress(EOFError, OSError):
                if standby.is_to_this_user(link) and pipe.poll(_SECONDS_TO_GREET):
                    theirs = pipe.recv_bytes(len(fingerprint))
                    if not hmac.compare_digest(theirs, fingerprint) or _is_outdated(started):
                        listener.close()
                        break
                    pipe.send_bytes(b"%s %d" % (standby.READY, os.getpid()))
                    _serve(home, link, pipe)
                    until = time.monotonic() + patience
            stack.close()
    listener.close()
    disconnect(home)
    gc.freeze()


def _serve(home: Home, link: socket.socket, pipe: Connection) -> None:
    if not (descriptors := socket.recv_fds(link, 1, 2)[1]):
        return
    os.set_inheritable(descriptors[0], False)
    with _as_the_command(*descriptors):
        actor, operation = pipe.recv()
        try:
            with _sharing_the_fate_of(link):
                answer: object = Archive.for_actor(home.path, actor).run(operation), None
        except UsageError as error:
            answer = None, (UsageError, str(error))
        except Exception as error:
            answer = None, (type(known := classify(error)), known.problems)
        except KeyboardInterrupt:
            pipe.send((None, (KeyboardInterrupt, "")))
            raise
    pipe.send(answer)


@contextmanager
def _as_the_command(folder: int, errors: int) -> Iterator[None]:
    """Afterwards it keeps no disk from being unmounted, no pipe open, and no credentials that were read from a file."""
    os.dup2(errors, sys.stderr.fileno(), inheritable=False)
    os.close(errors)
    try:
        os.fchdir(folder)
        yield
    finally:
        os.close(folder)
        os.chdir("/")
        os.dup2(2, sys.stderr.fileno(), inheritable=False)
        if s3fs := sys.modules.get("s3fs"):
            s3fs.S3FileSystem.clear_instance_cache()


@contextmanager
def _sharing_the_fate_of(link: socket.socket) -> Iterator[None]:
    """If the command is killed, its work ends as it would have in the command's own process."""
    done, finish = os.pipe()

    def watch() -> None:
        if done not in select.select([link.fileno(), done], [], [])[0]:
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(SECONDS_AS_AN_ORPHAN)
            os.kill(os.getpid(), signal.SIGKILL)

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield
    finally:
        os.close(finish)
        watcher.join()
        os.close(done)


def _is_outdated(started: float) -> bool:
    """Whether gumleaf or Prefect has been upgraded or edited since."""
    modules = (one for name, one in list(sys.modules.items()) if name.startswith("gumleaf") or name == "prefect")
    try:
        return any(
            started < os.stat(file).st_mtime <= time.time()
            for one in modules
            if (file := getattr(one, "__file__", None))
        )
    except OSError:
        return True


if __name__ == "__main__":
    main(Home.at(sys.argv[1]), socket.socket(fileno=int(sys.argv[2])), sys.stdin.buffer.read())
