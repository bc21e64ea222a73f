"""Identifies formats with PRONOM, and applies the archive's policy to them."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import lru_cache

from attrs import field, frozen

from gumleaf.base.problems import Code, Problem
from gumleaf.base.progress import Meter
from gumleaf.base.settings import FormatSettings
from gumleaf.base.spill import Spool, batched
from gumleaf.checks import extensions, siegfried
from gumleaf.checks.head_start import HeadStart, for_siegfried
from gumleaf.model.files import Format
from gumleaf.model.findings import extension_of
from gumleaf.model.records import Event
from gumleaf.pronom import registry
from gumleaf.sip.files import Files, PackageFile


@frozen
class Ruling:
    denied: Spool[Problem] = field(factory=Spool)
    review: Spool[Problem] = field(factory=Spool)
    warnings: Spool[Problem] = field(factory=Spool)

    def add(self, action: str, problem: Problem) -> None:
        if action != "allow":
            {"reject": self.denied, "review": self.review, "warn": self.warnings}[action].append(problem)


@frozen(repr=False)
class Identification:
    tool: str
    counts: Counter[str]
    """Files by the label of their format. An empty file has no format."""
    ruling: Ruling
    validity: Counter[str] = field(factory=Counter)
    validation: Event | None = None
    """None where no file was of a format that can be checked."""


def identify(
    files: Files, policy: FormatSettings, prefix: str = "", head_start: HeadStart | None = None
) -> Identification:
    """Notes each file's format in the table, and applies the policy."""
    make_format = lru_cache(maxsize=1024)(Format)
    early = head_start or HeadStart()
    early.finish()
    total = len(files)
    meter, counts, tool = Meter("Identifying formats", total), Counter[str](), early.tool

    def matched() -> Iterator[tuple[str, PackageFile, siegfried.Match]]:
        nonlocal tool
        left = (for_siegfried(file) for _, file in files.pairs() if file.size and file.path not in early.matches)
        about = max(total - len(early.matches), 0)  # The head start also takes files that are no content.
        with closing(siegfried.identify(left, about, max(files.total_size() - early.bytes, 0))) as batches:
            tool, more = next(batches, (tool, []))  # So the helpers work while the early matches are noted.
            answers = deque(more)
            for path, file in (pair for pair in files.pairs() if pair[1].size):
                if (match := early.matches.get(file.path)) is None and not answers:
                    tool, more = next(batches)
                    answers.extend(more)
                yield path, file, match or answers.popleft()

    def identified() -> Iterator[tuple[str, Format]]:
        for some in batched(matched(), 500):
            batch = [
                (path, file, extensions.checked_for_text(make_format(*match), extension_of(path), file))
                for path, file, match in some
            ]
            files.note_formats((file, found) for _, file, found in batch)
            counts.update(found.label for _, _, found in batch)
            meter.add(len(batch))
            yield from ((path, found) for path, _, found in batch)

    ruling = rule(identified(), policy, prefix)
    return Identification(tool, counts, ruling)


def matches(found: Format, patterns: Iterable[str]) -> bool:
    return any(found.puid in registry.ids_matching(pattern) for pattern in patterns)


def rule(formats: Iterable[tuple[str, Format]], policy: FormatSettings, prefix: str = "") -> Ruling:
    ruling = Ruling()
    judge = lru_cache(maxsize=1024)(lambda found: _judge(found, policy))
    for path, found in formats:
        action, code, message = judge(found)
        if action != "allow":
            ruling.add(action, Problem(code, prefix + path, message))
        if extensions.is_contradicted(extension := extension_of(path), found):
            message = f"The name ends in {extension}, but the file is {found.label}. Check that it is the right file."
            ruling.warnings.append(Problem(Code.EXTENSION_MISMATCH, prefix + path, message))
    return ruling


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
