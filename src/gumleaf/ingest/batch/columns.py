"""Says how the columns of a delivery's sheet are understood."""

from collections.abc import Iterable

from gumleaf.ingest.batch.checksums import label_of_column
from gumleaf.ingest.batch.items import NOT_FIELDS
from gumleaf.model.field_doubts import near_dublin_core
from gumleaf.model.fields import DUBLIN_CORE, is_a_date


def explained(columns: Iterable[str]) -> tuple[str, ...]:
    """A line for each kind of column."""
    kinds: dict[str, list[str]] = {"The item": [], "Dublin Core": [], "Checksums": [], "Fields of their own": []}
    for name in columns:
        if name in NOT_FIELDS:
            kinds["The item"].append(name)
        elif name in DUBLIN_CORE:
            kinds["Dublin Core"].append(name)
        elif label_of_column(name) is not None:
            kinds["Checksums"].append(name)
        else:
            kinds["Fields of their own"].append(name + _remark(name))
    if "path" not in kinds["The item"]:
        kinds["The item"].append("no path (the id names its files)")
    return tuple(f"{kind}: {', '.join(names)}" for kind, names in kinds.items() if names)


def _remark(name: str) -> str:
    if is_a_date(name):
        return " (searched as a date)"
    return f" (did you mean {meant}?)" if (meant := near_dublin_core(name)) else ""
