import pytest

from gumleaf.base.settings import Settings
from gumleaf.containers import open_container
from gumleaf.ingest import validation
from gumleaf.sip import extract, kinds
from gumleaf.sip.model import Given
from tests.support import packages


@pytest.fixture
def unpack(tmp_path_factory):
    """Takes a package, or the members of one. Gives its files and the folder that they lie in."""

    def unpack(source, only=None, name="sip", **limits):
        work, settings = tmp_path_factory.mktemp("work"), Settings.model_construct()
        settings = settings.model_copy(update={"limits": settings.limits.model_copy(update=limits)})
        source = packages.write(work / name, source) if isinstance(source, dict) else source
        return extract.extract(open_container(source, settings), work / "files", settings.limits, only), work

    return unpack


@pytest.fixture
def judge(unpack):
    """The findings on a package, as ValidateMetadata reports them."""
    return lambda source: validation.of_content(kinds.read(*unpack(source), Given("tides")))


@pytest.fixture
def content_of(unpack):
    """The files that a package would be stored with. None if what it says of them is wrong."""

    def content_of(source, name="sip"):
        sip = kinds.read(*unpack(source, name=name), Given("tides"))
        files = {path: b"".join(file.chunks()) for path, file in sip.content.pairs()}
        return None if validation.of_content(sip).problems else files

    return content_of
