"""The archive's messages and names, as the desk and the API say them."""

import re

from gumleaf.model import outcomes

_SENTENCES = re.compile(r"(?<=[.!?]) +(?=[A-Z`])")
_FOR_A_SHELL = re.compile(r"`(gumleaf |--|[a-z_]+\.[a-z_.]+ = )")
_AN_OFFERED_COMMAND = re.compile(r" ?To [a-z ]+: gumleaf edit .*", re.DOTALL)
_COUNTED = re.compile(r"(?<=\d )(duplicate|metadata updated)(?=,|$)")
WORDS = {
    "metadata updated": "updated",
    "duplicate": "stored already",
    "partial": "partly scanned",
    "valid": "checked",
}
STATES = {
    "Init": "Opened",
    "VirusScan": "Virus scan",
    "Extract": "Unpacked",
    "DetermineSIPType": "Compared with the archive",
    "ValidateMetadata": "Checksums",
    "ValidateUpdateMetadata": "Checksums",
    "ValidateFileTypes": "Formats",
    "CreateAIP": "Packed",
    "StoreAIP": "Stored",
    "UpdateMetadataArchivalStorage": "Stored",
    "UpdateMDQI": "Indexed",
    "UpdateDataManagement": "Catalogued",
    "Cleanup": "Cleared up",
    "CallbackUrl": "Reported",
    "LoaderError": "Rejected",
    "Fatal": "Failed",
    "Held": "Held",
    "Done": "Done",
}


def for_the_desk(message: str) -> str:
    """A message has its advice for the command line in sentences of their own, with the command in backticks."""
    sentences = _SENTENCES.split(_AN_OFFERED_COMMAND.sub("", message))
    return " ".join(one for one in sentences if not _FOR_A_SHELL.search(one))


def tally(summary: str, operation: str) -> str:
    """A job's summary, with the outcomes that it counts in the desk's words."""
    return _COUNTED.sub(lambda found: word(found[0], operation), for_the_desk(summary))


def word(name: str, operation: str = "") -> str:
    said = outcomes.word(name, operation)
    return WORDS.get(said, said)


def state(name: str) -> str:
    return STATES.get(name) or re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).capitalize()


def package(name: str) -> str:
    """It may be an edit, or have had its name erased."""
    return {"edit": "An edit", "": "A package whose name a deletion has erased"}.get(name, name)
