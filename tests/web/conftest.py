import pytest

from tests.web.desks import desk

__all__ = ["desk"]


@pytest.fixture(autouse=True)
def open_to_readers(monkeypatch):
    """`tests/policy` has the desk of an archive that is closed, as by default."""
    monkeypatch.setenv("GUMLEAF_ACCESS__DEFAULT_AUDIENCE", "readers")
