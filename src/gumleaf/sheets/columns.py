"""What the heading of a column means. Every sheet is read this way: a delivery's, an edit's and a SIP's."""

import re
from collections.abc import Collection

from attrs import frozen

from gumleaf.model.fields import DUBLIN_CORE, field_name, unqualified

_LANGUAGE = re.compile(r" ?\[(\*|[a-z]{2,3}([_-][a-z0-9]+)*)?\]$")
_QUALIFIED = re.compile(r"(\w+)\.(\w+)")
_ABOUT_ACCESS = re.compile("access(?!ion)|embargo|restrict|visibility|closed|confidential")
_PROSE = ("title", "description")


@frozen
class Column:
    name: str
    has_lists: bool = False
    """Whether `||` divides the values of a cell, as in DSpace."""

    def values_in(self, cell: str) -> list[str]:
        values = map(str.strip, cell.split("||")) if self.has_lists else [cell]
        return list(filter(None, values))


def headed(heading: str, literal: Collection[str] = ()) -> Column:
    """A column that is headed by just one of the `literal` names has that name, and one value in each cell."""
    written, name = " ".join(heading.lower().split()), field_name(heading)
    if written == name and name in (*literal, *_PROSE):
        return Column(name)
    has_prefix, bare = len(written) > len(name) and written.startswith("dc"), _LANGUAGE.sub("", name)
    if not (has_prefix or bare in DUBLIN_CORE or re.fullmatch(r"\w+(\.\w+)+", bare)):
        return Column(name, has_lists=True)  # The brackets of `height [cm]` hold no language.
    qualified = _QUALIFIED.fullmatch(bare)
    if qualified and qualified[1] in DUBLIN_CORE:
        meant = unqualified(qualified[1], qualified[2])
    else:
        meant = unqualified(bare) if has_prefix else bare
    # As a mere `date`, the value of `date.embargo` would no longer say that it closes the asset.
    is_about_access = _ABOUT_ACCESS.search(bare) and meant in DUBLIN_CORE
    return Column(bare if is_about_access else meant, has_lists=True)
