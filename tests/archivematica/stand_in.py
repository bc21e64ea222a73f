"""A stand-in for version 2 of the API of Archivematica's Storage Service, as of its commit f91baa8f.

`python -m tests.archivematica.stand_in URL USER` compares it with a running one, and takes the key from standard
input. That needs two packages or more, among them a compressed and an uncompressed AIP.
"""

import hashlib
import sys
from collections import defaultdict
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

from tests.support import web

USER, KEY = "keeper", "k3y0fthest0rageserv1ce"
_FILES = "/api/v2/file/"


def uuid(number):
    return f"5e7a11ce-0000-4000-8000-{number:012}"


def pointer_file(*sections):
    """Each is the status of a techMD, an algorithm and a digest."""
    said = "".join(
        f'<m:techMD ID="t{number}"{status and f" STATUS={status!r}"}><m:mdWrap MDTYPE="PREMIS:OBJECT"><m:xmlData>'
        "<p:object><p:objectCharacteristics><p:compositionLevel>1</p:compositionLevel><p:fixity>"
        f"<p:messageDigestAlgorithm>{algorithm}</p:messageDigestAlgorithm><p:messageDigest>{digest}</p:messageDigest>"
        "</p:fixity></p:objectCharacteristics></p:object></m:xmlData></m:mdWrap></m:techMD>"
        for number, (status, algorithm, digest) in enumerate(sections)
    )
    spaces = 'xmlns:m="http://www.loc.gov/METS/" xmlns:p="http://www.loc.gov/premis/v3"'
    return f'<m:mets {spaces}><m:amdSec ID="a">{said}</m:amdSec></m:mets>'.encode()


class _Service(web.Handler):
    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        if self.headers.get("Authorization") != f"ApiKey {USER}:{KEY}":
            return self.answer(401)
        if address.path == _FILES:
            return self.page(**{name: int(one) for name, [one] in parse_qs(address.query).items()})
        id, _, what = address.path.removeprefix(_FILES).partition("/")
        if id not in server.packages or (what == "pointer_file/" and id not in server.pointers):
            return self.answer(404)
        if what == "download/":
            return self.download(id)
        return self.answer(200, server.pointers[id] if what else server.packages[id])

    def page(self, limit=20, offset=0):
        server = self.server
        server.before_a_page(offset)
        limit, listed = min(limit or server.max_limit, server.max_limit), list(server.packages.values())
        around = {
            name: f"{_FILES}?limit={limit}&offset={at}" if 0 <= at < len(listed) else None
            for name, at in (("previous", offset - limit), ("next", offset + limit))
        }
        meta = {"limit": limit, "offset": offset, "total_count": len(listed), **around}
        self.answer(200, {"meta": meta, "objects": listed[offset : offset + limit]})

    def download(self, id):
        """`server.faults` lists what happens to the next downloads of each package."""
        server = self.server
        server.downloads.append(id)
        fault = server.faults[id].pop(0) if server.faults[id] else None
        if callable(fault):
            fault = fault(self)
        data = server.data[id]
        if fault == "tape":
            self.answer(202, {"error": False, "message": "It has to be fetched from tape."})
        elif fault == "broken":
            self.answer(200, data[: len(data) // 2], {"Content-Length": len(data)})
        elif isinstance(fault, int):
            self.answer(fault)
        elif fault != "answered":
            self.answer(200, data)


@contextmanager
def storage_service():
    state = {"packages": {}, "data": {}, "pointers": {}, "faults": defaultdict(list), "downloads": []}
    with web.serving(_Service, **state, max_limit=1000, before_a_page=lambda offset: None) as server:

        def add(id, data=b"", *, is_compressed=True, original=None, **values):
            path = f"5e7a/11ce/papers-{id}{'.7z' * is_compressed}"
            server.data[id] = data
            server.packages[id] = {
                "current_full_path": f"/aips/{path}",
                "current_location": f"/api/v2/location/{uuid(0)}/",
                "current_path": path,
                "encrypted": False,
                "misc_attributes": {},
                "origin_pipeline": f"/api/v2/pipeline/{uuid(0)}/",
                "package_type": "AIP",
                "related_packages": [],
                "replicas": [],
                "replicated_package": original and f"{_FILES}{original}/",
                "resource_uri": f"{_FILES}{id}/",
                "size": len(data),
                "status": "UPLOADED",
                "stored_date": "2024-03-04T10:20:30.123456",
                "uuid": id,
            } | values
            if is_compressed:
                server.pointers[id] = pointer_file(("", "sha256", hashlib.sha256(data).hexdigest()))
            if original:
                server.packages[original]["replicas"].append(f"{_FILES}{id}/")
            return id

        server.add = add
        yield server


def _seen_at(url, user, key):
    """What the import relies on, without the values that differ from one service to the next."""
    import httpx

    def shape(value):
        return {name: type(one).__name__ for name, one in value.items()}

    with httpx.Client(base_url=url + _FILES, headers={"Authorization": f"ApiKey {user}:{key}"}) as client:
        listed = client.get("", params={"limit": 1000}).json()["objects"]
        aips = [one for one in listed if (one["package_type"], one["status"]) == ("AIP", "UPLOADED")]
        aips = [one for one in aips if not one["replicated_package"]]
        packed, folder = (next(a for a in aips if ("." in a["current_path"][-8:]) == it) for it in (True, False))
        pages = [client.get("", params={"limit": 1, "offset": at}).json() for at in (0, len(listed) - 1, len(listed))]
        download, pointer = (client.get(f"{packed['uuid']}/{what}/") for what in ("download", "pointer_file"))
        return {
            "a package": shape(packed),
            "one on its own": client.get(f"{packed['uuid']}/").json() == packed,
            "the first, last and next page": [(shape(one["meta"]), len(one["objects"])) for one in pages],
            "the largest page": client.get("", params={"limit": 5000}).json()["meta"]["limit"],
            "a wrong key": client.get("", headers={"Authorization": f"ApiKey {user}:wrong"}).status_code,
            "an unknown UUID": [client.get(f"{uuid(9)}/{one}").status_code for one in ("", "download/")],
            "a download": (download.status_code, int(download.headers["content-length"]) == packed["size"]),
            "its checksum": hashlib.sha256(download.content).hexdigest() in pointer.text,
            "a folder's pointer file": client.get(f"{folder['uuid']}/pointer_file/").status_code,
        }


if __name__ == "__main__":
    with storage_service() as ours:
        ours.add(uuid(1), b"packed"), ours.add(uuid(2), b"a tar", is_compressed=False)
        expected, found = _seen_at(ours.url, USER, KEY), _seen_at(*sys.argv[1:], input().strip())
    for name, value in expected.items():
        print(f"{name}: {'the same' if found[name] == value else f'{found[name]} there, and {value} here'}")
    sys.exit(found != expected)
