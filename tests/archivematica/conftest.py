import pytest

from tests.archivematica.stand_in import KEY, USER, storage_service
from tests.web.desks import desk

__all__ = ["desk"]


@pytest.fixture
def service(site):
    with storage_service() as server:
        site.configure(archivematica__url=server.url, archivematica__user=USER, archivematica__key=KEY)
        site.configure(archivematica__retry_seconds=0.01, inbox__workers=1)
        yield server
