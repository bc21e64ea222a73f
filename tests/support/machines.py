"""Other machines, as namespaces of this one. Each has only its own loopback, on which chosen ports lead to ours."""

import ctypes
import fcntl
import os
import socket
import struct
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

from tests.support.servers import ROOT, NotInstalled, program

_ATTACH_FILTER, _DETACH_FILTER, _SET_FLAGS, _UP = 26, 27, 0x8914, 1
_DROP = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0))
"""A socket filter that takes no packet. The other end then hears nothing, not even an acknowledgement."""


class Machine:
    def __init__(self, name, process, listeners):
        self.name, self._process, self._sockets = name, process, set(listeners)
        self._changing, self._is_cut_off = threading.Lock(), False
        for listener in listeners:
            threading.Thread(target=self._accept, args=(listener,), daemon=True).start()

    @property
    def is_alive(self):
        return self._process.poll() is None

    def kill(self):
        """With every process on it."""
        self._process.kill()
        self._process.wait()
        for one in list(self._sockets):
            with suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)

    def cut_off(self):
        with self._changing:
            self._is_cut_off = True
            for one in self._sockets:
                _deafen(one)

    def reconnect(self):
        """What it has sent meanwhile arrives now."""
        with self._changing:
            self._is_cut_off = False
            for one in self._sockets:
                one.setsockopt(socket.SOL_SOCKET, _DETACH_FILTER, 0)

    def _accept(self, listener):
        with suppress(OSError), listener:
            while True:
                near, _ = listener.accept()
                threading.Thread(target=self._relay, args=(near,), daemon=True).start()

    def _relay(self, near):
        with suppress(OSError), near, socket.create_connection(near.getsockname()) as far:
            with self._changing:
                self._sockets |= {near, far}
                for one in (near, far):
                    one.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    if self._is_cut_off:
                        _deafen(one)
            (back := threading.Thread(target=_pour, args=(far, near), daemon=True)).start()
            _pour(near, far)
            back.join()
            with self._changing:
                self._sockets -= {near, far}


def _deafen(connection):
    connection.setsockopt(socket.SOL_SOCKET, _ATTACH_FILTER, struct.pack("HP", 1, ctypes.addressof(_DROP)))


def _pour(source, target):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)


@contextmanager
def machine(name, ports, command, **options):
    """It shares our file system. The command is its first process."""
    unshare = [program("unshare"), "--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
    unshare += ["--map-root-user"] * (os.geteuid() != 0)
    if (tried := subprocess.run([*unshare, "true"], capture_output=True, text=True)).returncode:
        raise NotInstalled(f"This user may not make namespaces: {tried.stderr}")
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            start = [sys.executable, "-m", __name__, theirs.fileno(), name, ",".join(map(str, ports)), *command]
            process = subprocess.Popen(list(map(str, unshare + start)), pass_fds=[theirs.fileno()], cwd=ROOT, **options)
        made = Machine(name, process, [socket.socket(fileno=one) for one in socket.recv_fds(ours, 1, len(ports))[1]])
    try:
        yield made
    finally:
        made.kill()


def _boot(descriptor, name, ports, *command):
    socket.sethostname(name)
    with socket.socket(fileno=int(descriptor)) as outside, socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
        listeners = [socket.create_server(("127.0.0.1", int(port))) for port in ports.split(",")]
        socket.send_fds(outside, [b"."], [one.fileno() for one in listeners])
    os.execv(command[0], command)


if __name__ == "__main__":
    _boot(*sys.argv[1:])
