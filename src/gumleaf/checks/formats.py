"""Identifies formats with PRONOM, and applies the archive's policy to them."""

import os
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache, lru_cache

from attrs import frozen

from gumleaf.aip.files import Format
from gumleaf.problems import Code, Problem, fault
from gumleaf.progress import Meter
from gumleaf.settings import FormatSettings
from gumleaf.sip.extract import Entry

_BATCH = 1000  # pygfried holds the GIL for a whole call.


@frozen(repr=False)
class Identification:
    formats: Mapping[str, Format]
    """By path. An empty file has no format, and no entry."""
    tool: str


@frozen
class Ruling:
    denied: tuple[Problem, ...]
    review: tuple[Problem, ...]
    warnings: tuple[Problem, ...]


def identify(files: Mapping[str, Entry]) -> Identification:
    import pygfried

    make_format = lru_cache(maxsize=1024)(Format)
    paths = [path for path, entry in files.items() if entry.size]
    meter = Meter("Identifying formats", len(paths))
    formats: dict[str, Format] = {}
    tool = f"siegfried {pygfried.version()}"
    for start in range(0, len(paths), _BATCH):
        batch = {files[path].blob: path for path in paths[start : start + _BATCH]}
        report = pygfried.identify_many(list(batch), workers=min(os.cpu_count() or 1, len(batch), 8))
        tool = f"siegfried {report['siegfried']} ({report['identifiers'][0]['details']})"
        for file in report["files"]:
            path = batch[file["filename"]]
            if not file["matches"]:
                raise fault(Code.SYSTEM_ERROR, f"The format could not be identified: {file['errors']}", path)
            best, *others = file["matches"]
            notes = [best["warning"], file["errors"], *(f"also matches {other['id']}" for other in others)]
            puid = "" if best["id"] == "UNKNOWN" else best["id"]
            formats[path] = make_format(
                puid, best["format"], best["version"], best["mime"], best["basis"], "; ".join(filter(None, notes))
            )
        meter.add(len(batch))
    return Identification({path: formats[path] for path in paths}, tool)


def matches(found: Format, patterns: Iterable[str]) -> bool:
    names = [name.strip().lower() for name in (found.puid, *found.mime.split(",")) if name.strip()]
    return any(fnmatchcase(name, pattern) for pattern in patterns for name in names)


def rule(formats: Mapping[str, Format], policy: FormatSettings, prefix: str = "") -> Ruling:
    lists: dict[str, list[Problem]] = {"reject": [], "review": [], "warn": [], "allow": []}
    judge = cache(lambda found: _judge(found, policy))
    for path, found in formats.items():
        action, code, message = judge(found)
        if action != "allow":
            lists[action].append(Problem(code, prefix + path, message))
    return Ruling(tuple(lists["reject"]), tuple(lists["review"]), tuple(lists["warn"]))


def _judge(found: Format, policy: FormatSettings) -> tuple[str, Code, str]:
    """Deny wins over review, and review over allow."""
    convert = "Convert or remove the file."
    if matches(found, policy.deny):
        return "reject", Code.FORMAT_DENIED, f"This archive does not take {found.label}. {convert}"
    if matches(found, policy.review):
        return "review", Code.FORMAT_REVIEW, f"A person must approve {found.label}."
    allowed = matches(found, policy.allow)
    if policy.allow and not allowed and (found.puid or policy.unknown != "review"):
        return (
            "reject",
            Code.FORMAT_DENIED,
            f"{found.label} is not among the formats that this archive takes. {convert}",
        )
    if found.puid and not found.is_guess:
        return "allow", Code.FORMAT_UNKNOWN, ""
    message = f"Only the extension suggests {found.label}." if found.puid else "The format could not be identified."
    action = "warn" if allowed and policy.unknown != "allow" else policy.unknown
    return action, Code.FORMAT_UNKNOWN, f"{message} {convert}" if action == "reject" else message
