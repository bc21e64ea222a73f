"""The pages, a file for each part of the desk."""

from gumleaf.api import Archive
from gumleaf.web.callers import by_session
from gumleaf.web.pages import (
    accounts,
    appraisal,
    assets,
    bulk,
    deletions,
    deposits,
    editing,
    exports,
    grants,
    inside,
    jobs,
    managing,
    overview,
    reviews,
    signing_in,
    signing_on,
)
from gumleaf.web.reading import pages as reading
from gumleaf.web.reading import pictures

_PARTS = (
    signing_in,
    signing_on,
    bulk,
    grants,
    overview,
    assets,
    inside,
    editing,
    exports,
    appraisal,
    managing,
    reviews,
    deletions,
    deposits,
    jobs,
    accounts,
)
_READER = by_session(Archive.reading_room)
ROUTERS = (*(part.router for part in _PARTS), reading.routes(_READER), pictures.routes(_READER))
