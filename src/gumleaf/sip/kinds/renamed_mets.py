"""Finds a package's METS where it is not called `mets.xml`."""

from itertools import islice

from gumleaf.base.problems import ContentError
from gumleaf.metadata import hrefs
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.xml import HREF
from gumleaf.model import names
from gumleaf.sip.files import Files, PackageFile
from gumleaf.sip.kinds import carrying


def find(files: Files, prefix: str) -> Mets | None:
    """The one METS in a folder that lists a file of the package. A name such as `vol17_mets.xml` comes first.

    Of several, none is the package's. One that lists no file that is there is just a deposited file.
    """
    for is_named in (True, False):
        candidates = (
            _listing_a_file(files, path, file)
            for path, file in files.without_litter().named_with_or_hinted("mets").pairs(prefix)
            if "/" not in path.removeprefix(prefix) and names.may_describe_package(file.path)
            if names.mentions_mets(path) == is_named and file.place and (is_named or file.hint == "xml")
        )
        if found := list(islice(filter(None, candidates), 2)):
            return found[0] if len(found) == 1 else None
    return None


def _listing_a_file(files: Files, path: str, file: PackageFile) -> Mets | None:
    try:
        document = Mets(file.on_its_own(), path).checked()
    except ContentError:
        return None
    local = (one for one in document.elements("FLocat", "mptr") if one.get(HREF) and not hrefs.is_remote(one))
    return (
        document if any(files.find(meant) for one in local for meant in carrying.paths_meant(document, one)) else None
    )
