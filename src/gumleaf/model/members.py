"""What examinations have found inside files."""

from datetime import datetime

from attrs import frozen

from gumleaf.model.results import Value


@frozen(kw_only=True)
class Member(Value):
    """A file in a zip, a tar or a 7z, a message in a mailbox, or an attachment."""

    path: str
    """Of the stored file."""
    member: str
    """From there down, as in `mail/inbox.mbox/17.eml/report.pdf`. Empty for a stored file that is itself a message."""
    size: int
    sha256: str
    """Empty for a link, and for what could not be unpacked."""
    puid: str
    mime: str
    format: str
    dated: datetime | None
    sender: str | None
    subject: str | None
    """Both are None in what is no message."""
    unread: str
    """Why some of its text is not in the index."""


@frozen(kw_only=True)
class PersonalData(Value):
    external_id: str
    path: str
    member: str | None
    kind: str
    """`card`, `iban`, `email`, `id-` and a country, or the name of a list in `examine.terms`."""
    count: int
    """Of different values."""
    examples: str
    """Masked."""
    version: int | None
    """The last that has the file, if the latest does not."""
