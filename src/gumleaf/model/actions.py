"""What someone may want of an asset or of one of its files. The policy has a rule for each."""

from enum import StrEnum


class Action(StrEnum):
    KNOW = "know"
    """To learn that it exists. To anyone else it is answered as an id that never was."""
    SEE = "see"
    """Its description."""
    FIND = "find"
    """In lists, totals and searches."""
    SEE_FILE = "see-file"
    """A file's name, size, checksum and format."""
    FIND_FILE = "find-file"
    SEE_IN_A_RECEIPT = "see-in-a-receipt"
    SEARCH_TEXT = "search-text"
    DOWNLOAD = "download"
    """A preview shows the content too."""
    OVERRIDE = "override"
    SEE_HISTORY = "see-history"
    """Earlier versions and revisions, reasons, people's names, events and copies."""
    DEPOSIT = "deposit"
    """A new version or revision."""
    ADD = "add"
    """To put a new asset into this collection, or into none."""
    MANAGE = "manage"
    """To edit, move, restrict, check or delete it, and to give grants on it."""
