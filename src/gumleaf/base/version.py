"""The version of gumleaf."""

VERSION = "0.3.0"
SOFTWARE = f"gumleaf {VERSION}"
"""The agent of the events that gumleaf records."""
