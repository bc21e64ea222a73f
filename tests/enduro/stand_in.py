"""A stand-in for Enduro's HTTP API with its OIDC provider.

`python -m tests.enduro.stand_in openapi3.json` checks it against Enduro's own OpenAPI file.
"""

import json
import secrets
import sys
from urllib.parse import parse_qs

from tests.support import web

COOKIE = "enduro-aip-download-ticket"


class _Enduro(web.Handler):
    """`server.faults` lists what goes wrong with the next downloads."""

    def send_aip(self, uuid):
        data = self.server.aips[uuid]
        fault = self.server.faults.pop(0) if self.server.faults else None
        headers = {
            "Content-Type": "application/octet-stream",
            "Content-Disposition": f'attachment; filename="aip-{uuid}.7z"',
        }
        if fault == "broken":
            self.answer(200, data[: len(data) // 2], headers | {"Content-Length": len(data)})
        elif fault == "expired":
            self.answer(401, b'"Unauthorized"')
        elif fault == "tape":
            self.answer(202, {"message": "The package is being recalled from tape."})
        else:
            self.answer(200, data, headers)

    def route(self):
        uuid = self.path.split("/")[3]
        if self.server.auth and self.command == "GET" and self.path.endswith("/download"):
            allowed = (ticket := self.headers.get("Cookie", "").removeprefix(f"{COOKIE}=")) in self.server.tickets
            self.server.tickets.discard(ticket)
        else:
            allowed = not self.server.auth or self.headers.get("Authorization") == "Bearer the-token"
        if not allowed:
            return self.answer(401, "Unauthorized")
        if uuid not in self.server.aips:
            return self.answer(404, {"message": "AIP not found", "uuid": uuid})
        if self.command == "POST":
            self.server.tickets.add(ticket := secrets.token_urlsafe() + "=")
            return self.answer(
                200, b"", {"Set-Cookie": f"{COOKIE}={ticket}; Max-Age=5; HttpOnly; Secure"} if self.server.auth else {}
            )
        if self.path.endswith("/download"):
            return self.send_aip(uuid)
        return self.answer(
            200,
            {"name": "aip", "uuid": uuid, "status": "stored", "object_key": uuid, "created_at": "2026-03-04T10:20:30Z"},
        )

    do_GET = route

    def do_POST(self):
        form = parse_qs(self.body().decode())
        if self.path != "/token":
            return self.route()
        right = form == {
            "grant_type": ["client_credentials"],
            "client_id": ["gumleaf"],
            "client_secret": ["oidc-secret"],
        }
        return (
            self.answer(200, {"access_token": "the-token"}) if right else self.answer(401, {"error": "invalid_client"})
        )


def enduro(*, auth=True):
    return web.serving(_Enduro, aips={}, faults=[], tickets=set(), auth=auth)


def check_against(openapi):
    import httpx
    import jsonschema

    known, unknown = "a91f6c20-7d44-4be3-8c05-9a8b7c6d5e4f", "00000000-0000-0000-0000-000000000000"
    show, download = "/storage/aips/{uuid}", "/storage/aips/{uuid}/download"
    assert COOKIE in [p["name"] for p in openapi["paths"][download]["get"]["parameters"] if p["in"] == "cookie"]
    with enduro() as server:
        server.aips[known] = b"bytes"
        for method, path in (("get", show), ("post", download), ("get", download)):
            operation = openapi["paths"][path][method]
            for uuid, status in ((known, 200), (unknown, 404), (known, 401)):
                server.tickets.add("t")
                proof = {"Authorization": "Bearer the-token"} if operation["security"] else {"Cookie": f"{COOKIE}=t"}
                response = httpx.request(
                    method, server.url + path.format(uuid=uuid), headers={} if status == 401 else proof
                )
                assert response.status_code == status
                described = operation["responses"][str(status)]
                assert all(name in response.headers for name in described.get("headers", ()))
                schema = described.get("content", {}).get("application/json", {}).get("schema")
                if schema and schema.get("format") != "binary":
                    jsonschema.validate(response.json(), schema | {"components": openapi["components"]})
                print(f"{method.upper()} {path} {status}: as specified")


if __name__ == "__main__":
    with open(sys.argv[1]) as file:
        check_against(json.load(file))
