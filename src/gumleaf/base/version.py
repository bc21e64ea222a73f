"""The version of gumleaf."""

VERSION = "0.1.0"
SOFTWARE = f"gumleaf {VERSION}"
"""The agent of the events that gumleaf records."""
