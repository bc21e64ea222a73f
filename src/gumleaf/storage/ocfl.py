"""OCFL 1.1 as gumleaf writes it: where objects lie, and what their inventories say."""

import hashlib
import json
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from urllib.parse import quote

from attrs import field, frozen

_LAYOUT = "0003-hash-and-id-n-tuple-storage-layout"
INVENTORY = "inventory.json"
SIDECAR = "inventory.json.sha256"
ATTACHMENTS = "attachments.zip"
DECLARATION = "0=ocfl_object_1.1", b"ocfl_object_1.1\n"


def _json(value: object) -> bytes:
    return f"{json.dumps(value, indent=2, ensure_ascii=False)}\n".encode()


ROOT_FILES = {
    "0=ocfl_1.1": b"ocfl_1.1\n",
    "ocfl_layout.json": _json(
        {"extension": _LAYOUT, "description": "Three levels from the SHA-256 of the id, then the id."}
    ),
    f"extensions/{_LAYOUT}/config.json": _json(
        {"extensionName": _LAYOUT, "digestAlgorithm": "sha256", "tupleSize": 3, "numberOfTuples": 3}
    ),
}


def object_root(asset_id: str) -> str:
    digest = hashlib.sha256(asset_id.encode()).hexdigest()
    return f"{digest[:3]}/{digest[3:6]}/{digest[6:9]}/{asset_id.replace(':', '%3a')}"


def asset_in(key: str) -> str | None:
    """The asset whose object a key lies in."""
    match = re.match(r"(?:[0-9a-f]{3}/){3}(urn%3auuid%3a[0-9a-f-]{36})/", key)
    return match[1].replace("%3a", ":") if match else None


def sidecar(inventory: bytes) -> bytes:
    return f"{hashlib.sha256(inventory).hexdigest()}  {INVENTORY}\n".encode()


@frozen
class StoredFile:
    path: str
    """From the object's root."""
    sha256: str


@frozen
class Commit:
    """One OCFL version."""

    number: int
    attempt: str
    version: int
    revision: int
    files: Mapping[str, StoredFile]
    """By logical name. A metadata update inherits `aip.tar` and `files.jsonl`."""

    @property
    def ingest_id(self) -> str:
        return self.attempt.rpartition("-")[0]


@frozen
class Inventory:
    asset_id: str
    commits: tuple[Commit, ...]
    data: bytes = field(repr=False)

    @property
    def head(self) -> Commit:
        return self.commits[-1]

    @property
    def root(self) -> str:
        return object_root(self.asset_id)

    def select(self, version: int | None = None, revision: int | None = None) -> Commit | None:
        """The latest version and its latest revision, unless named."""
        wanted = self.head.version if version is None else version
        return next((c for c in reversed(self.commits) if c.version == wanted and revision in (None, c.revision)), None)


def parse(data: bytes) -> Inventory:
    """Each commit writes its files under its own attempt's folder, so the manifest alone tells the history."""
    document = json.loads(data)
    written: dict[int, dict[str, StoredFile]] = {}
    for digest, paths in document["manifest"].items():
        for path in paths:
            folder, _, _, name = path.split("/")
            written.setdefault(int(folder[1:]), {})[name] = StoredFile(path, digest)
    commits: list[Commit] = []
    version, revision, files = 0, 0, dict[str, StoredFile]()
    for number in range(1, int(document["head"][1:]) + 1):
        version, revision = (version + 1, 1) if "aip.tar" in written[number] else (version, revision + 1)
        files = _inherited(files) | written[number]
        commits.append(Commit(number, files["record.json"].path.split("/")[2], version, revision, files))
    return Inventory(document["id"], tuple(commits), data)


def _inherited(files: Mapping[str, StoredFile]) -> dict[str, StoredFile]:
    """What came with one metadata update belongs to that commit alone."""
    return {name: file for name, file in files.items() if name != ATTACHMENTS}


def extended(
    previous: Inventory | None, asset_id: str, written: Mapping[str, StoredFile], at: datetime, user: str, message: str
) -> Inventory:
    empty = {"id": asset_id, "type": "https://ocfl.io/1.1/spec/#inventory", "digestAlgorithm": "sha256", "head": ""}
    document: dict[str, Any] = json.loads(previous.data) if previous else empty | {"manifest": {}, "versions": {}}
    state: dict[str, list[str]] = {}
    for name, file in {**_inherited(previous.head.files if previous else {}), **written}.items():
        state.setdefault(file.sha256, []).append(name)
    for file in written.values():
        document["manifest"].setdefault(file.sha256, []).append(file.path)
    document["head"] = f"v{len(document['versions']) + 1}"
    document["versions"][document["head"]] = {
        "created": at.isoformat(timespec="seconds"),
        "message": message,
        "user": {"name": user, "address": f"urn:gumleaf:user:{quote(user, safe='')}"},
        "state": state,
    }
    return parse(_json(document))
