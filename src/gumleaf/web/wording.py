"""The archive's messages and names, as the desk says them."""

import re

_SENTENCES = re.compile(r"(?<=[.!?]) +(?=[A-Z`])")
_FOR_A_SHELL = re.compile(r"`(gumleaf |--)")
_AN_OFFERED_COMMAND = re.compile(r" ?To [a-z ]+: gumleaf edit .*", re.DOTALL)
WORDS = {
    "migrated": "new version",
    "metadata_updated": "updated",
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


def word(name: str) -> str:
    return WORDS.get(name, name.replace("_", " "))


def state(name: str) -> str:
    return STATES.get(name) or re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).capitalize()


def package(name: str) -> str:
    """It may be an edit, or have had its name erased."""
    return {"edit": "An edit", "": "A package of something deleted"}.get(name, name)
