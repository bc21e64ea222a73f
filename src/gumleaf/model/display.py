"""Results as HTML tables and DataFrames, for notebooks."""

import html
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

import attrs

from gumleaf.base.text import printable, size

if TYPE_CHECKING:
    import pandas

_MAX_ROWS = 50
_LEFT = 'style="text-align:left;vertical-align:top"'
_ONLY_IN_CARDS = {
    "asset_id",
    "ingest_id",
    "entry_id",
    "is_of_a_commit",
    "flow_run_id",
    "steps",
    "states",
    "formats",
    "validated_with",
    "score",
    "actor",
    "problem_count",
    "warning_count",
}


def plain(name: str, value: object) -> str:
    """A value as a person would write it."""
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return size(value) if name in ("bytes", "size") else f"{value:,}"
    if isinstance(value, dict):
        return "\n".join(f"{printable(str(key))}: {plain('', item)}" for key, item in value.items())
    if isinstance(value, list):
        shown = [printable(str(item)) for item in value[: None if name == "states" else 5]]
        return (
            " → ".join(shown)
            if name == "states"
            else "\n".join(shown + [f"and {len(value) - 5:,} more"] * (len(value) > 5))
        )
    return "" if value is None else printable(str(value))


def _cell(name: str, value: object) -> str:
    text = plain(name, value)
    shown = f'<span title="{text}">{text[:12]}…</span>' if name == "sha256" and text.isalnum() else html.escape(text)
    return f"<td {_LEFT}>{shown.replace(chr(10), '<br>')}</td>"


def _wrapped(body: str) -> str:
    # The classes keep Jupyter from typesetting a title with dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="overflow-x:auto">{body}</div>'


def _rows(rows: Sequence[attrs.AttrsInstance], total: int) -> str:
    if not rows:
        return "<p><i>None</i></p>"
    shown = rows[:_MAX_ROWS]
    fields = [field.name for field in attrs.fields(type(rows[0]))]
    hidden = _ONLY_IN_CARDS - {fields[0]}
    if "entry_id" in fields:  # In the log, who acted is the point.
        hidden.discard("actor")
    names = [name for name in fields if name not in hidden and any(plain(name, getattr(row, name)) for row in shown)]
    head = "".join(f"<th {_LEFT}>{name}</th>" for name in names)
    body = "".join(f"<tr>{''.join(_cell(name, getattr(row, name)) for name in names)}</tr>" for row in shown)
    more = f"<p><i>{len(shown):,} of {total:,} shown</i></p>" if total > len(shown) else ""
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{more}"


def table(rows: Sequence[attrs.AttrsInstance], total: int, notes: Sequence[str] = ()) -> str:
    return _wrapped("".join(f"<p><b>{html.escape(printable(note))}</b></p>" for note in notes) + _rows(rows, total))


def card(value: attrs.AttrsInstance) -> str:
    """Simple fields as one table, and each list of values as a table below it."""
    fields = {name: item for name, item in attrs.asdict(value, recurse=False).items() if name != "steps"}
    order = sorted(fields, key=lambda name: (name != "outcome", name in _ONLY_IN_CARDS))
    lists = {name: item for name, item in fields.items() if _is_a_table(item)}
    simple = [name for name in order if name not in (*lists, "fields") and plain(name, fields[name])]
    top = "".join(f"<tr><th {_LEFT}>{name}</th>{_cell(name, fields[name])}</tr>" for name in simple)
    return _wrapped(
        f"<table>{top}</table>"
        + _described(fields.get("fields") or {})
        + "".join(f"<p><b>{name}</b></p>{_rows(rows, len(rows))}" for name, rows in lists.items())
    )


def _described(fields: dict[str, list[str]]) -> str:
    rows = "".join(
        f"<tr><th {_LEFT}>{html.escape(printable(name))}</th>"
        f"<td {_LEFT}>{'<br>'.join(html.escape(printable(value)) for value in values)}</td></tr>"
        for name, values in fields.items()
    )
    return f"<p><b>fields</b></p><table>{rows}</table>" if rows else ""


def _is_a_table(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str) and bool(value) and attrs.has(type(value[0]))


def dataframe(rows: Sequence[attrs.AttrsInstance]) -> "pandas.DataFrame":
    try:
        import pandas
    except ImportError:
        raise ImportError("A DataFrame needs pandas. Install gumleaf's extra `notebook`.") from None
    return pandas.DataFrame([attrs.asdict(row, recurse=False) for row in rows])
