"""The version of gumleaf."""

VERSION = "0.2.0"
SOFTWARE = f"gumleaf {VERSION}"
"""The agent of the events that gumleaf records."""
