"""Identifies formats with PRONOM, and applies the archive's policy to them."""

from collections.abc import Iterable, Mapping
from functools import cache, lru_cache

from attrs import frozen

from gumleaf.base.problems import Code, Problem
from gumleaf.base.progress import Meter
from gumleaf.base.settings import FormatSettings
from gumleaf.checks import extensions, siegfried
from gumleaf.model.files import Format
from gumleaf.pronom import registry
from gumleaf.sip.extract import Entry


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
    make_format = lru_cache(maxsize=1024)(Format)
    paths = [path for path, entry in files.items() if entry.size]
    meter = Meter("Identifying formats", len(paths))
    found: list[Format] = []
    tool = ""
    for named, batch in siegfried.identify([files[path].blob for path in paths], sum(e.size for e in files.values())):
        tool = named
        found += (make_format(*match) for match in batch)
        meter.add(len(batch))
    shared = cache(lambda format_: format_)  # Many files have the same format, and need only one object.
    formats = {
        path: shared(extensions.checked_for_text(format_, extensions.of(path), files[path].blob))
        for path, format_ in zip(paths, found, strict=True)
    }
    return Identification(formats, tool)


def matches(found: Format, patterns: Iterable[str]) -> bool:
    return any(found.puid in registry.ids_matching(pattern) for pattern in patterns)


def rule(formats: Mapping[str, Format], policy: FormatSettings, prefix: str = "") -> Ruling:
    lists: dict[str, list[Problem]] = {"reject": [], "review": [], "warn": [], "allow": []}
    judge = cache(lambda found: _judge(found, policy))
    for path, found in formats.items():
        action, code, message = judge(found)
        if action != "allow":
            lists[action].append(Problem(code, prefix + path, message))
        if extensions.is_contradicted(extension := extensions.of(path), found):
            message = f"The name ends in {extension}, but the file is {found.label}. Check that it is the right file."
            lists["warn"].append(Problem(Code.EXTENSION_MISMATCH, prefix + path, message))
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
