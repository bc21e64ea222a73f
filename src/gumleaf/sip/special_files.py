"""A package's links, and the devices and unreadable files that are recorded but cannot be stored."""

import io
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from gumleaf.base.problems import Code, ContentError, Problem, rejection
from gumleaf.base.streams import ChunkReader, coalesced
from gumleaf.base.text import count
from gumleaf.base.version import SOFTWARE
from gumleaf.containers.member import UNLIMITED, Member, link
from gumleaf.model import names
from gumleaf.model.claims import Findings
from gumleaf.model.files import OMITTED_KINDS, FileRecord, special_file
from gumleaf.model.records import Event
from gumleaf.model.results import Step
from gumleaf.sip.files import Files, PackageFile, Tree

LIST = "special-files.jsonl"
"""A bag has all of them in it, and a DIP those that it does not make again."""
CODES = (Code.LINK_OR_DEVICE, Code.SIP_UNREADABLE)
_MAX_LINE = 1 << 17


def omissions(tree: Tree, advice: str = "") -> Iterator[Problem]:
    """Those that come with this package, and are not merely listed by a DIP."""
    for file in tree.special_files():
        if file.role == "omitted" and file.special and not file.special.since:
            path, kind = tree.files.prefix + file.path, file.special.kind
            if kind.startswith("unreadable"):
                yield Problem(Code.SIP_UNREADABLE, path, f"This is an {kind}, so only its name can be stored.{advice}")
            else:
                yield Problem(Code.LINK_OR_DEVICE, path, f"This is a {kind}, so only its name can be stored.{advice}")


def doubts(content: Tree) -> Iterator[Problem]:
    return omissions(content, " Accept the SIP to go on without it.")


def events(steps: Sequence[Step], findings: Findings) -> Iterator[Event]:
    """For an accepted SIP. The file list has their names, which a deletion can erase there."""
    if number := sum(doubt.code in CODES for doubt in findings.review):
        detail = f"Stored without {count(number, 'device or unreadable entry', 'devices or unreadable entries')}"
        yield Event(type="capture", at=steps[-1].ended, outcome="partial", detail=detail, agent=SOFTWARE)


def check(whole: Tree, content: Files, findings: Findings) -> None:
    """What cannot be stored is for a person to decide on. What could not even be recorded is refused."""
    findings.review.extend(doubts(Tree(content)))
    for file in whole.special_files():
        if not file.path.startswith(content.prefix):
            message = "This is no regular file, and lies beside the package's content. Remove it, or move it there."
            findings.problems.append(Problem(Code.LINK_OR_DEVICE, file.path, message))
        elif not content and file.special and not file.special.since:
            message = "This is no regular file, and the package has none. Send it with the asset's files."
            findings.problems.append(Problem(Code.LINK_OR_DEVICE, file.path, message))


def as_member(file: FileRecord) -> Member:
    """A link of a DIP or a native SIP."""
    assert file.special
    return link(f"content/{file.raw_path}", file.mtime_ns, names.raw(file.special.target))


def fields_of(file: FileRecord) -> dict[str, Any]:
    """What a line of a list says of it, besides its path and date."""
    assert file.special
    if file.role != "link":
        return {"kind": file.special.kind}
    return spelt("target", file.special.target)


def spelt(key: str, text: str) -> dict[str, str]:
    """With its bytes, where it has escapes."""
    return {key: text, f"{key}_bytes": names.as_bytes(text).hex()} if names.has_escapes(text) else {key: text}


def listed(files: Iterable[FileRecord]) -> Iterator[bytes]:
    lines = (
        {"role": file.role, **spelt("path", file.path), "mtime_ns": file.mtime_ns, **fields_of(file)} for file in files
    )
    return coalesced(f"{json.dumps(line, ensure_ascii=False)}\n".encode() for line in lines)


def read(chunks: Iterable[bytes]) -> Iterator[FileRecord]:
    """A list may have come from anywhere, so each line is checked as a container's member would be."""
    stream = io.BufferedReader(ChunkReader(iter(chunks)))
    for number, line in enumerate(iter(lambda: stream.readline(_MAX_LINE), b""), 1):
        try:
            yield _record(json.loads(line))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, ContentError):
            message = f"Line {number} is not as gumleaf wrote it. Restore this file, or remove it."
            raise rejection(Code.LINK_OR_DEVICE, message, LIST) from None


def _record(fields: dict[str, Any]) -> FileRecord:
    path, mtime_ns, is_link = fields["path"], fields["mtime_ns"], fields["role"] == "link"
    kind, target = ("link", fields["target"]) if is_link else (fields["kind"], "")
    is_known = link("", 0, names.raw(target)).type == "link" if is_link else kind in OMITTED_KINDS
    names.check_spelt(path, UNLIMITED.max_depth)
    is_a_path = path and path == names.tidy(path)
    if not (is_known and is_a_path and isinstance(mtime_ns, int) and abs(mtime_ns) < 2**63):
        raise ValueError
    return special_file(path, mtime_ns, kind, target)


def take_back(dip_list: PackageFile, content: Tree) -> None:
    """What a DIP only lists is again a part of its content. Whatever has since been put in its place counts instead."""
    files = content.files
    for file in read(dip_list.chunks()):
        is_below_another = any(path in files or content.special_file(path) for path in names.with_folders(file.path))
        if not (is_below_another or content.has_folder(file.path)):
            files.table.add_special(file._replace(path=files.prefix + file.path), is_only_listed=True)
