"""Holds an ingest up before its commit point for as long as a test likes: a way to clamd that stalls on some files."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

from tests.support import web

STALLS = b"This file waits at the gate.\n"


class _Gate(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.socket(socket.AF_UNIX) as clamd:
            clamd.connect(self.server.clamd)
            threading.Thread(target=self.pass_on, args=(self.request, clamd), daemon=True).start()
            self.pass_on(clamd, self.request)

    def pass_on(self, source, sink):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if STALLS in data:
                    self.server.is_reached.set()
                    self.server.is_open.wait()
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


@contextmanager
def gate_to(clamd):
    """Its `address` is for clamav.socket. Within `closed()`, that function's result waits until a file has stalled."""
    state = {"clamd": clamd, "is_reached": threading.Event(), "is_open": threading.Event(), "block_on_close": False}
    with web.serving(_Gate, socketserver.ThreadingTCPServer, **state) as gate:

        def await_a_file():
            assert gate.is_reached.wait(90), "No file has reached the gate"

        @contextmanager
        def closed():
            gate.is_reached.clear()
            gate.is_open.clear()
            try:
                yield await_a_file
            finally:
                gate.is_open.set()

        gate.address, gate.closed = gate.url.removeprefix("http://"), closed
        gate.is_open.set()
        yield gate
