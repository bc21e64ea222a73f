"""Brings one AIP here, and checks it against its pointer file."""

from pathlib import Path

from gumleaf.base.problems import Code, ContentError, GumleafError, rejection
from gumleaf.base.settings import Limits
from gumleaf.ingest.archivematica import pointer
from gumleaf.ingest.archivematica.pointer import Checksum
from gumleaf.ingest.archivematica.service import Package, StorageService
from gumleaf.ingest.downloading import NotFound, NotNow, not_now
from gumleaf.model.origins import Origin


class Fetching:
    def __init__(self, service: StorageService, url: str, package: Package, work: Path, limits: Limits) -> None:
        self._service, self._package, self._work, self._limits = service, package, work, limits
        self._checksum = checksum = self._read_pointer()
        known = isinstance(checksum, Checksum)
        self.origin = Origin(
            url=url,
            uuid=package.uuid,
            mark=str(checksum)
            if known
            else f"{package.size} bytes, stored {package.stored_date or 'on an unknown day'}",
            unverified=None if known else str(checksum),
            status=package.status,
        )
        """What the service says of the AIP today. It takes no download."""

    def download(self, target: Path) -> Origin:
        """A replica stands in for the AIP only where the AIP's checksum can show it to be the same."""
        try:
            self._verified(self._package, target)
            return self.origin
        except (NotNow, NotFound, ContentError) as error:
            failures: list[GumleafError] = [error]
        for uuid in self._package.replicas if not self.origin.unverified else ():
            try:
                if (replica := self._service.package(uuid)).is_stored:
                    self._verified(replica, target)
                    return self.origin.model_copy(update={"replica": f"{uuid}. Of the AIP itself: {failures[0]}"})
            except (NotNow, NotFound, ContentError) as error:
                failures.append(error)
        raise next((one for one in failures if isinstance(one, NotNow)), failures[0])

    def _verified(self, copy: Package, target: Path) -> None:
        self._service.download(copy, target, self._limits.max_bytes)
        if isinstance(expected := self._checksum, Checksum) and (actual := expected.taken_of(target)) != expected:
            if self._read_pointer() != expected:
                raise not_now("The AIP was reingested while it was being downloaded.")
            message = f"Its pointer file has {expected}, but the download has {actual.value}. Check its fixity there."
            raise rejection(Code.CHECKSUM_MISMATCH, message)

    def _read_pointer(self) -> Checksum | str:
        return pointer.checksum_of(self._service, self._package.uuid, self._work, self._limits.max_mets_size)
