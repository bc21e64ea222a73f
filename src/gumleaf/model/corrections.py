"""Events of records that say what was not so. The records stay as they are; these are how they are shown.

A record without `checksums_verified` has a successful "fixity check" even where no checksum, or only gumleaf's own, was
compared. It also calls a new version a "migration", which in PREMIS is a change of format.
"""

from gumleaf.model.records import Event, Record

NEW_VERSION = "information package creation"
UNCONFIRMED = "unconfirmed"
"""The outcome of such a fixity check until its METS has been read."""


def corrected(made: Record, *, mets_is_gumleafs: bool | None) -> Record:
    """`mets_is_gumleafs` is None where the METS is damaged."""
    if made.checksums_verified is not None:
        return made
    own_checksums = mets_is_gumleafs if made.package_kind == "native" else False
    return made.model_copy(update={"events": tuple(_corrected(event, own_checksums) for event in made.events)})


def _corrected(event: Event, own_checksums: bool | None) -> Event:
    if event.type == "migration":
        return event.model_copy(update={"type": NEW_VERSION})
    if event.type != "fixity check":
        return event
    if event.detail.startswith("No checksum"):
        return event.model_copy(update={"outcome": "not_checked"})
    if own_checksums:
        detail = "The only checksums were those that gumleaf had made itself"
        return event.model_copy(update={"outcome": "not_checked", "detail": detail})
    return event if own_checksums is False else event.model_copy(update={"outcome": UNCONFIRMED})
