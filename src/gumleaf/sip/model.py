"""The internal SIP. Every kind of package becomes one, so that no later state knows the difference."""

import hashlib
import json
from collections.abc import Mapping

from attrs import field, frozen

from gumleaf.model.claims import Claim, Findings
from gumleaf.sip.extract import Entry


@frozen(repr=False)
class Sip:
    kind: str
    content_prefix: str
    """Where the content lay in the package, so that a problem names the path that the depositor knows."""
    external_id: str
    id_is_confirmed: bool
    """False where the id was found in a foreign package, since unrelated packages often share such an id."""
    content: Mapping[str, Entry]
    """By path below `content/`."""
    empty_folders: Mapping[str, int]
    mets: Entry
    metadata_fingerprint: str
    findings: Findings
    """The verdict of the package's own rules, reported by ValidateMetadata."""
    attachments: Mapping[str, Entry] = field(factory=dict)
    """All else that came with the submission: tag files and system litter."""
    declared_formats: Mapping[str, str] = field(factory=dict)
    claims: tuple[Claim, ...] = ()
    """Of a SIP without content: what its METS says about the files in storage."""
    has_own_mets: bool = False
    """True for a native SIP, another METS package, and a bag with a METS at the top of its payload."""

    @property
    def bytes(self) -> int:
        return sum(entry.size for entry in self.content.values())

    def content_fingerprint(self) -> str:
        """The same for the same paths and bytes, however they were packed and dated."""
        listing = sorted((path, entry.sha256) for path, entry in self.content.items()), sorted(self.empty_folders)
        return hashlib.sha256(json.dumps(listing).encode()).hexdigest()
