"""The page of problem codes. A comment among the codes is a heading."""

import inspect
import re
from collections.abc import Iterator

from gumleaf.base.problems import MAX_LISTED, Code
from tools.reference.attributes import explanations
from tools.reference.markdown import prose, table

_OPENING = f"""# Problem codes

A problem or warning is `{{code, path, message}}`. Codes are stable; messages may change. A rejection has every problem
that the failing state found. With a code of [the system](#the-system), the package is not at fault, and a SIP from the
inbox is retried by itself.

A result lists up to {MAX_LISTED:,} problems and as many warnings, with at least one of each code, and counts all. If
there are more, `full_list` names a file with all of them: one JSON object a line, whose `severity` is `problem` or
`warning`. It lies in the home's `reports/`, and beside a SIP that is held or in quarantine."""


def paragraphs() -> Iterator[str]:
    yield _OPENING
    meanings = explanations(Code)
    _, *parts = re.split(r"^    # (.*)$", inspect.getsource(Code), flags=re.MULTILINE)
    for heading, source in zip(parts[::2], parts[1::2], strict=True):
        names = re.findall(r"^    ([A-Z0-9_]+) = ", source, re.MULTILINE)
        yield f"## {heading}"
        rows = ((f"`{Code[name]}`", prose(meanings[name])) for name in names)
        yield table(["Code", "Meaning, and what to do"], rows)
