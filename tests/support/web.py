"""Small HTTP servers: a receiver of callbacks, and a proxy that counts bytes and can break."""

import json
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def answer(self, status, data=b"", headers=()):
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)


@contextmanager
def serving(handler, server_class=ThreadingHTTPServer, **state):
    server = server_class(("127.0.0.1", 0), handler)
    server.daemon_threads = True
    server.url = f"http://127.0.0.1:{server.server_address[1]}"
    vars(server).update(state)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


class _Receiver(Handler):
    def do_POST(self):
        body = self.body()
        self.server.tries += 1
        if self.server.status == 200:
            self.server.raw.append((dict(self.headers), body))
            self.server.calls.append(json.loads(body))
        self.answer(self.server.status)


def receiver():
    return serving(_Receiver, status=200, tries=0, calls=[], raw=[])


class _Watcher(Handler):
    def note(self):
        self.server.requests.append(self.path)
        self.answer(404)

    do_GET = do_HEAD = do_OPTIONS = do_PROPFIND = note


def watcher():
    """For links that nothing may follow."""
    return serving(_Watcher, requests=[])


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.target)) as upstream:
            threading.Thread(target=self.pump, args=(upstream, self.request, "downloaded"), daemon=True).start()
            self.pump(self.request, upstream, "uploaded")

    def pump(self, source, sink, counter):
        server = self.server
        with suppress(OSError):
            while data := source.recv(1 << 16):
                with server.lock:
                    setattr(server, counter, getattr(server, counter) + len(data))
                    if counter == "uploaded" and server.cuts and server.uploaded > server.cuts[0]:
                        del server.cuts[0]
                        break
                if server.uploaded > server.break_after:
                    break
                sink.sendall(data)
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


def proxy(url):
    """Once more than `break_after` bytes have been uploaded through it, it drops every connection.

    At each of `cuts` it drops one.
    """
    state = {"cuts": [], "uploaded": 0, "downloaded": 0, "break_after": float("inf"), "lock": threading.Lock()}
    return serving(
        _Relay, socketserver.ThreadingTCPServer, target=int(url.rpartition(":")[2]), block_on_close=False, **state
    )


class _Recorder(Handler):
    def record(self):
        self.body()
        self.server.requests.append((self.command, self.path, self.headers.get("Authorization")))
        self.answer(self.server.status)

    do_CONNECT = do_DELETE = do_GET = do_HEAD = do_PATCH = do_POST = do_PUT = record


def recorder(status=403, server_class=ThreadingHTTPServer):
    """Notes each request and passes none on. It stands for a site's web proxy, or for any other program."""
    return serving(_Recorder, server_class, status=status, requests=[])


def proxy_variables(url):
    return dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), url)
