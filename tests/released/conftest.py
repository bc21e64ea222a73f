import pytest


@pytest.fixture(params=["sqlite", "postgresql"])
def postgresql(request):
    """For `thawed`: no database, and then an empty one."""
    return request.getfixturevalue("new_database")() if request.param == "postgresql" else None
