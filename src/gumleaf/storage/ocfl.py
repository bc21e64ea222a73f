"""OCFL 1.1 as gumleaf writes it: where objects lie, and what their inventories say."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

from attrs import field, frozen

_LAYOUT = "0003-hash-and-id-n-tuple-storage-layout"
INVENTORY = "inventory.json"
SIDECAR = "inventory.json.sha256"
TOMBSTONE = "tombstone.json"
"""The commit that has this file has rewritten those before it."""
NOTE = "note.txt"
"""The commit that has this file changes nothing. It stands where another was lost, or follows some that came back."""
DECLARATION = "0=ocfl_object_1.1", b"ocfl_object_1.1\n"


def _json(value: object, indent: int = 2) -> bytes:
    return f"{json.dumps(value, indent=indent, ensure_ascii=False)}\n".encode()


ROOT_FILES = {
    "0=ocfl_1.1": b"ocfl_1.1\n",
    "ocfl_layout.json": _json(
        {"extension": _LAYOUT, "description": "Three levels from the SHA-256 of the id, then the id."}
    ),
    f"extensions/{_LAYOUT}/config.json": _json(
        {"extensionName": _LAYOUT, "digestAlgorithm": "sha256", "tupleSize": 3, "numberOfTuples": 3}
    ),
    "README.txt": Path(__file__).with_name("explanation.txt").read_bytes(),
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
class Version:
    """One OCFL version. What it means to the asset is for `aip/history.py` to say."""

    number: int
    message: str
    at: datetime
    user: str
    files: Mapping[str, StoredFile]
    """Its state, by logical name."""
    added: tuple[StoredFile, ...]
    """The files that it wrote."""

    @property
    def attempt(self) -> str:
        """Each attempt at a commit writes into a folder of its own."""
        return self.added[0].path.split("/")[2] if self.added else ""

    @property
    def gives_way(self) -> bool:
        """Whether it holds nothing that would be lost if another copy's commit of its number took its place."""
        return not self.added or any(file.path.endswith((f"/{TOMBSTONE}", f"/{NOTE}")) for file in self.added)


@frozen
class Inventory:
    asset_id: str
    versions: tuple[Version, ...]
    data: bytes = field(repr=False)

    @property
    def head(self) -> Version:
        return self.versions[-1]

    @property
    def root(self) -> str:
        return object_root(self.asset_id)

    def continues(self, other: "Inventory") -> bool:
        """Whether the other is this history, or the start of it."""
        return other.versions == self.versions[: len(other.versions)]

    def files_as_of(self, number: int) -> set[StoredFile]:
        """Those that a copy with this commit must have. None if a later deletion may have given it other files."""
        if any(version.gives_way for version in self.versions[number:]):
            return set()
        return {file for version in self.versions[:number] for file in version.added}


def parse(data: bytes) -> Inventory:
    document = json.loads(data)
    added: dict[int, list[StoredFile]] = defaultdict(list)
    for digest, paths in document["manifest"].items():
        for path in paths:
            added[int(path.partition("/")[0][1:])].append(StoredFile(path, digest))
    latest: dict[str, StoredFile] = {}
    versions = []
    for number in range(1, int(document["head"][1:]) + 1):
        latest |= {file.sha256: file for file in added[number]}  # Of two files with the same bytes, the newer is read.
        block = document["versions"][f"v{number}"]
        files = {name: latest[digest] for digest, names in block["state"].items() for name in names}
        written = tuple(sorted(added[number], key=lambda file: file.path))
        at, user = datetime.fromisoformat(block["created"]), block["user"]["name"]
        versions.append(Version(number, block["message"], at, user, files, written))
    return Inventory(document["id"], tuple(versions), data)


def as_of(inventory: Inventory, number: int) -> Inventory:
    """The inventory that an earlier commit had."""
    document = json.loads(inventory.data)
    versions = {f"v{at}": document["versions"][f"v{at}"] for at in range(1, number + 1)}
    manifest = {
        digest: earlier
        for digest, paths in document["manifest"].items()
        if (earlier := [path for path in paths if path.partition("/")[0] in versions])
    }
    return _written(document | {"head": f"v{number}", "manifest": manifest, "versions": versions})


def _written(document: object) -> Inventory:
    """Each commit stores all earlier ones again, and indenting would add a fifth to that."""
    return parse(_json(document, indent=0))


@frozen
class NextVersion:
    at: datetime
    user: str
    message: str
    kept: Mapping[str, StoredFile]
    """Files of earlier versions that are a part of this one, by logical name."""


def extended(
    previous: Inventory | None, asset_id: str, version: NextVersion, written: Mapping[str, StoredFile]
) -> Inventory:
    empty = {"id": asset_id, "type": "https://ocfl.io/1.1/spec/#inventory", "digestAlgorithm": "sha256", "head": ""}
    document: dict[str, Any] = json.loads(previous.data) if previous else empty | {"manifest": {}, "versions": {}}
    state: dict[str, list[str]] = {}
    for name, file in {**version.kept, **written}.items():
        state.setdefault(file.sha256, []).append(name)
    for file in written.values():
        document["manifest"].setdefault(file.sha256, []).append(file.path)
    document["head"] = f"v{len(document['versions']) + 1}"
    document["versions"][document["head"]] = {
        "created": version.at.isoformat(timespec="microseconds"),
        "message": version.message,
        "user": {"name": version.user, "address": f"urn:gumleaf:user:{quote(version.user, safe='')}"},
        "state": state,
    }
    return _written(document)
