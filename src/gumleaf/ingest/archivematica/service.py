"""Version 2 of the Storage Service's API. Every address is built here, and none is taken from an answer."""

import re
from pathlib import Path
from typing import Annotated, Self
from uuid import UUID

from pydantic import BaseModel, BeforeValidator, ConfigDict, SecretStr

from gumleaf.base import proxies
from gumleaf.base.problems import Code, fault
from gumleaf.ingest import downloading
from gumleaf.ingest.downloading import NotFound, checked, not_now, talking_to
from gumleaf.model import aip_layout, names

_WHO = "The Storage Service"
_PAGE = 500
_HAS_ITS_BYTES = ("UPLOADED", "VERIFIED", "DEL_REQ", "RECOVER_REQ")


def _uuid_in(uri: object) -> str:
    """One package names another as `/api/v2/file/UUID/`."""
    return str(UUID(str(uri).rstrip("/").rpartition("/")[2]))


Uuid = Annotated[str, BeforeValidator(_uuid_in)]


class Package(BaseModel):
    model_config = ConfigDict(frozen=True)

    uuid: Uuid
    status: str
    package_type: str = "AIP"
    size: int | None = None
    current_path: str = ""
    stored_date: str | None = None
    replicated_package: Uuid | None = None
    replicas: tuple[Uuid, ...] = ()

    @property
    def is_stored(self) -> bool:
        return self.status in _HAS_ITS_BYTES

    @property
    def name(self) -> str:
        stem = names.CONTAINER_SUFFIX.sub("", names.basename(self.current_path.rstrip("/")))
        return file_name(re.split(f"-?{aip_layout.UUID}", stem)[0], self.uuid)


class Page(BaseModel):
    packages: list[Package]
    total: int
    is_last: bool


def file_name(name: str, uuid: str) -> str:
    stem = re.sub(r"[^\w.-]+", "_", name).lstrip(".")[:50]
    return f"{stem}-{uuid}" if stem else uuid


class StorageService:
    def __init__(self, url: str, user: str, key: SecretStr | None) -> None:
        self._url, self._key = f"{url.rstrip('/')}/api/v2/file/", key.get_secret_value().strip() if key else ""
        if not (re.fullmatch("[!-~]+", self._key) and re.fullmatch(r"[^\s:]+", user) and user.isprintable()):
            message = f"{_WHO} needs a user and that user's API key, each one word. Check the settings."
            raise fault(Code.SETTINGS_INVALID, message)
        proxies.bypass_for_loopback(url)
        self._client = downloading.client()
        self._headers = {b"Authorization": f"ApiKey {user}:{self._key}".encode(), b"Accept": b"application/json, */*"}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def page(self, offset: int) -> Page:
        """Of all packages, of every type and status. It may have fewer than were asked for."""
        with talking_to(_WHO, self._key):
            answer = self._client.get(self._url, params={"limit": _PAGE, "offset": offset}, headers=self._headers)
            found = checked(answer, _WHO).json()
            return Page(
                packages=found["objects"], total=found["meta"]["total_count"], is_last=not found["meta"]["next"]
            )

    def package(self, uuid: str) -> Package:
        with talking_to(_WHO, self._key):
            answer = self._client.get(f"{self._url}{uuid}/", headers=self._headers)
            return Package.model_validate(checked(answer, _WHO).json())

    def pointer_file(self, uuid: str, target: Path, max_bytes: int) -> bool:
        """False if it has none."""
        try:
            self._fetch(f"{uuid}/pointer_file/", target, max_bytes, 0)
        except NotFound:
            return False
        return True

    def download(self, package: Package, target: Path, max_bytes: int) -> int:
        """Returns the size. An AIP comes decrypted, and one that is stored as a folder comes as a tar."""
        return self._fetch(f"{package.uuid}/download/", target, max_bytes, package.size or 0)

    def _fetch(self, path: str, target: Path, max_bytes: int, least: int) -> int:
        with talking_to(_WHO, self._key), self._client.stream("GET", self._url + path, headers=self._headers) as answer:
            size = downloading.save(checked(answer, _WHO), target, max_bytes)
        has_a_known_end = "content-length" in answer.headers or "transfer-encoding" in answer.headers
        if size < least and not has_a_known_end:
            raise not_now("The download ended early.")
        return size
