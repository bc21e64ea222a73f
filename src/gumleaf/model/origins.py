"""Where an imported AIP has come from, and what could be checked on its way."""

import re
from collections.abc import Iterator
from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Problem, UsageError
from gumleaf.base.version import SOFTWARE
from gumleaf.model.records import Event

TRANSFER = "transfer"
_URL = re.compile(r"(https?://(?:[\w.-]+|\[[0-9a-f:.]+\])(?::[0-9]{1,5})?)((?:/[\w.~%+-]*)*)", re.IGNORECASE)


def service_url(typed: str) -> str:
    """In one spelling. What is refused is not repeated, since it may have a key in it."""
    if not (found := _URL.fullmatch(typed.strip())):
        raise UsageError(
            "Write the Storage Service's address as https://host:port/path, without a user, a key or a query."
        )
    return found[1].lower() + re.sub(r"/api/v2(/file)?$", "", found[2].rstrip("/"))


class Origin(BaseModel):
    model_config = ConfigDict(frozen=True)

    url: str
    uuid: str
    mark: str
    """It changes when the AIP is reingested: its pointer file's checksum, or else its size and date."""
    unverified: str | None = None
    """Why the download cannot be compared with a checksum."""
    status: str = "UPLOADED"
    replica: str | None = None
    """Which one was taken in place of the AIP, and why."""
    at: datetime = Field(default_factory=now)

    def events(self) -> Iterator[Event]:
        detail = f"From Archivematica's Storage Service at {self.url}. "
        detail += "".join(f"{one.message} " for one in self.warnings())
        yield Event(type=TRANSFER, at=self.at, outcome="success", detail=detail + self._ending, agent=SOFTWARE)
        if not self.unverified:
            detail = f"The download matched its pointer file: {self.mark}"
            yield Event(type="fixity check", at=self.at, outcome="success", detail=detail, agent=SOFTWARE)

    def is_told_of_by(self, transfer: str) -> bool:
        """Whether this detail of an earlier event is about the AIP as it is now."""
        return transfer.endswith(self._ending)

    @property
    def _ending(self) -> str:
        return f"Known there by: {self.mark}"

    def warnings(self) -> Iterator[Problem]:
        if self.unverified:
            message = f"{self.unverified}, so the package as a whole was compared with no checksum."
            yield Problem(Code.CHECKSUM_UNVERIFIED, "", message)
        if self.replica:
            yield Problem(Code.SOURCE_IN_DOUBT, "", f"It came from the replica {self.replica}")
        if self.status == "RECOVER_REQ":
            yield Problem(Code.SOURCE_IN_DOUBT, "", "Someone has asked the Storage Service to recover it.")

    def doubts(self) -> Iterator[Problem]:
        if self.status == "DEL_REQ":
            yield Problem(Code.SOURCE_IN_DOUBT, "", "Someone has asked the Storage Service to delete it.")
