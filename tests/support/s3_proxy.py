"""A proxy with TLS in front of the test S3 server. Its rules make it fail, or behave like another maker's server.

A rule takes a request and returns a reply, or None to leave the request to the next rule and at last to the server.
"""

import base64
import http.client
import ipaddress
import ssl
import zlib
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from http.server import ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support import web


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    is_cut: bool = False


HANG_UP = Reply(0)


def error(status, code):
    return Reply(status, f"<Error><Code>{code}</Code><Message>Said the proxy: {code}</Message></Error>".encode())


@dataclass
class Request:
    port: int
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.path).query, keep_blank_values=True))

    @property
    def kind(self):
        """Such as `PUT`, `PUT partNumber` or `GET versions`."""
        marks = ("partNumber", "uploadId", "uploads", "versions", "versionId", "list-type")
        return " ".join([self.method, *[mark for mark in marks if mark in self.query][:1]])

    def forward(self):
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        headers = {name: value for name, value in self.headers.items() if name not in ("expect", "transfer-encoding")}
        connection.request(self.method, self.path, self.body, headers)
        with connection.getresponse() as response:
            headers = {name.lower(): value for name, value in response.getheaders()}
            kept = {name: value for name, value in headers.items() if name not in ("connection", "transfer-encoding")}
            return Reply(response.status, response.read(), kept)


class _Handler(web.Handler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # A client may hang up, or distrust the certificate.
            super().handle()

    def body(self):
        if "Transfer-Encoding" not in self.headers:
            return super().body()
        pieces = []
        while size := int(self.rfile.readline(), 16):
            pieces.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(pieces)

    def relay(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.server.target, self.command, self.path, headers, self.body())
        self.server.seen.append(request.kind)
        reply = next(filter(None, (rule(request) for rule in self.server.rules)), None) or request.forward()
        self.close_connection = reply is HANG_UP or reply.is_cut
        if reply is not HANG_UP:
            self.send_response_only(reply.status)
            for name, value in {"content-length": len(reply.body), **reply.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(reply.body[: len(reply.body) // 2] if reply.is_cut else reply.body)

    do_DELETE = do_GET = do_HEAD = do_POST = do_PUT = relay


class _Server(ThreadingHTTPServer):
    def get_request(self):
        connection, address = super().get_request()
        return self.tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False), address


def _make_certificate(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "gumleaf tests")])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (folder / "ca.pem").write_bytes(certificate.public_bytes(pem))
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return folder / "ca.pem", folder / "key.pem"


@contextmanager
def serving(url, folder):
    """The server has `rules` to set, the kinds of request that it has `seen`, and the `certificate` to trust."""
    certificate, key = _make_certificate(folder)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    state = {"target": urlsplit(url).port, "tls": tls, "certificate": certificate, "rules": [], "seen": []}
    with web.serving(_Handler, _Server, **state) as server:
        server.url = server.url.replace("http:", "https:")
        yield server


class Fault:
    """A rule that answers requests of one kind, a number of times. `reply` may be a function of the request."""

    def __init__(self, kind, reply, times=float("inf"), when=lambda request: True):
        self.kind, self.reply, self.left, self.when = kind, reply, times, when

    def __call__(self, request):
        if self.left and request.kind == self.kind and self.when(request):
            self.left -= 1
            return self.reply(request) if callable(self.reply) else self.reply
        return None


def cut_short(request):
    return replace(request.forward(), is_cut=True)


def reply_lost(request):
    request.forward()
    return HANG_UP


def old_ceph(request):
    """Refuses a body in `aws-chunked`, and knows no checksum headers."""
    if "aws-chunked" in request.headers.get("content-encoding", "") or "x-amz-trailer" in request.headers:
        return error(400, "InvalidArgument")
    if b"<ChecksumCRC32>" in request.body and request.kind == "POST uploadId":
        return error(400, "MalformedXML")
    request.headers = {name: value for name, value in request.headers.items() if "checksum" not in name}
    reply = request.forward()
    return replace(reply, headers={name: value for name, value in reply.headers.items() if "checksum" not in name})


def demands_checksums(request):
    """As Amazon under Object Lock: each put and part has one, which an upload announces and repeats at its end."""
    if request.method == "PUT":
        checksum = base64.b64encode(zlib.crc32(request.body).to_bytes(4, "big")).decode()
        if request.headers.get("x-amz-checksum-crc32") != checksum:
            return error(400, "InvalidRequest")
        reply = request.forward()
        return replace(reply, headers=reply.headers | {"x-amz-checksum-crc32": checksum})
    if request.kind == "POST uploads" and request.headers.get("x-amz-checksum-algorithm") != "CRC32":
        return error(400, "InvalidRequest")
    if request.kind == "POST uploadId" and request.body.count(b"<Part>") != request.body.count(b"<ChecksumCRC32>"):
        return error(400, "InvalidRequest")
    return None


def minio(request):
    """Lists no open uploads by a folder."""
    if request.kind == "GET uploads" and request.query.get("prefix", "").endswith("/"):
        return Reply(200, b"<ListMultipartUploadsResult><IsTruncated>false</IsTruncated></ListMultipartUploadsResult>")
    return None
