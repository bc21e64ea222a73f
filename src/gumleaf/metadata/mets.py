"""Reads a METS document: its id, what it says about files, and whether it holds together."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from gumleaf.base.problems import Code, Problem, rejection
from gumleaf.metadata import fixity, mets2, xml
from gumleaf.metadata.xml import HREF, LMER_FILE, LMER_OBJECT, Element, M
from gumleaf.model import names
from gumleaf.model.claims import Claim, Findings

AGENT = "gumleaf"
PERSISTENT_IDENTIFIER = f"{{{LMER_OBJECT}}}persistentIdentifier"
_FILE_SCHEME = re.compile(r"file:(//\.?/|//|/(?!/))?", re.IGNORECASE)
_REMOTE = re.compile(r"(?!file:)([a-z][a-z0-9+.-]+://|(urn|doi|hdl|ark|info|mailto|data):)", re.IGNORECASE)
_REMOTE_LOCATORS = ("URN", "HANDLE", "DOI", "ARK", "PURL")


def parse(file: str | Path, name: str) -> Element:
    return _checked(xml.parse(file, name), name)


def parse_any_version(file: str | Path, name: str) -> Element:
    """Only for reading: a METS 2 document is given the element names of METS 1."""
    root = xml.parse(file, name)
    return mets2.as_mets_1(root) if root.tag == mets2.ROOT else _checked(root, name)


def _checked(root: Element, name: str) -> Element:
    if root.tag != f"{M}mets":
        raise rejection(Code.METS_INVALID, f"The root element must be mets in the namespace {xml.METS}.", name)
    return root


def own_id(root: Element) -> str | None:
    identifier = _identifier_element(root)
    return (
        ("".join(identifier.itertext()).strip() if identifier is not None else "")
        or root.get("OBJID", "").strip()
        or None
    )


def _identifier_element(root: Element) -> Element | None:
    return next((element for element in root.iter(PERSISTENT_IDENTIFIER) if xml.text_of(element)), None)


def has_lmer(root: Element) -> bool:
    return next(root.iter(f"{{{LMER_OBJECT}}}*", f"{{{LMER_FILE}}}*"), None) is not None


def is_written_by_gumleaf(root: Element) -> bool:
    """By `pack`, or for a package without a native METS. A depositor's METS in a DIP names gumleaf in another role."""
    creators = root.iterfind(f"{M}metsHdr/{M}agent[@ROLE='CREATOR']")
    return any(agent.findtext(f"{M}name") == AGENT for agent in creators)


def is_remote(locator: Element) -> bool:
    href = locator.get(HREF, "").strip()
    return bool(_REMOTE.match(href)) or (locator.get("LOCTYPE") in _REMOTE_LOCATORS and not href.startswith("file:"))


def spellings(href: str) -> tuple[str, ...]:
    """The paths that an href may mean: percent-encoded, raw, with `+` for a space, or as typed on Windows."""
    scheme = _FILE_SCHEME.match(href.lstrip())
    raw = href.lstrip()[scheme.end() :] if scheme else href
    forms = [unquote(raw), raw, unquote(raw.replace("+", " "))] if "%" in raw or "+" in raw else [raw]
    # `file:///content/x` is koala's spelling of a relative path; any other absolute path is just that.
    if scheme and scheme[0].lower() in ("file:///", "file:/") and not forms[0].startswith("content/"):
        return (f"/{forms[0]}",)
    forms += [form.strip().replace("\\", "/") for form in forms]
    safe = [names.tidy(form) for form in dict.fromkeys(forms) if not names.escapes(form)]
    return tuple(dict.fromkeys(safe)) if not names.escapes(forms[0]) else (forms[0],)


def own_sections(root: Element, section: str, *tags: str) -> Iterator[Element]:
    """Elements of this document's own sections, and not of a METS that it carries as metadata."""
    for parent in root.iterchildren(f"{M}{section}"):
        yield from parent.iter(*(f"{M}{tag}" for tag in tags))


def references(root: Element) -> Iterator[Element]:
    """`mdRef` elements. They point at metadata files."""
    yield from root.iterfind(f"{M}dmdSec/{M}mdRef")
    yield from root.iterfind(f"{M}amdSec/*/{M}mdRef")


def declared_checksums(described: Element) -> fixity.Checksums:
    """Of a `file` or an `mdRef`, from its attributes."""
    checksum = described.get("CHECKSUM", "").strip()
    return ((described.get("CHECKSUMTYPE") or "an unnamed algorithm", checksum),) if checksum else ()


def claims(root: Element, name: str) -> tuple[list[Claim], Findings]:
    """What the METS at `name` says about local files, with their paths from the package's root."""
    folder = name.rpartition("/")[0]
    formats = _declared_formats(root)
    files = list(own_sections(root, "fileSec", "file"))
    recorded, generated = fixity.by_file(root, files), is_written_by_gumleaf(root)
    found: list[Claim] = []
    problems: list[Problem] = []
    warnings: list[Problem] = []

    def add(described: Element, locator: Element) -> None:
        href = locator.get(HREF, "")
        forms = spellings(href)
        size = described.get("SIZE", "").strip()
        if names.escapes(forms[0]):
            message = f"{name} points outside the package. Use a path relative to {name}."
            problems.append(Problem(Code.UNSAFE_PATH, href, message))
        elif not forms[0]:
            problems.append(_invalid(name, locator, f"{xml.local_name(locator)} needs an xlink:href"))
        elif size and not re.fullmatch(r"\+?[0-9]{1,19}", size):
            problems.append(_invalid(name, described, f"SIZE must be a number of bytes, not {size[:50]!r}"))
        else:
            declared = next((formats[key] for key in described.get("ADMID", "").split() if key in formats), "")
            paths = tuple(f"{folder}/{form}" for form in forms) if folder else forms
            found.append(
                Claim(
                    paths,
                    name,
                    int(size) if size else None,
                    declared_checksums(described),
                    declared or described.get("MIMETYPE", ""),
                    recorded.get(described, ()),
                    generated,
                )
            )

    for file in files:
        locators = list(file.iterchildren(f"{M}FLocat"))
        local = [locator for locator in locators if not is_remote(locator)]
        for locator in local:
            add(file, locator)
        if local:
            continue
        if file.find(f"{M}FContent") is not None:
            message = f"The file {file.get('ID')} is embedded in the METS. It is kept there, and was not verified."
            warnings.append(Problem(Code.CHECKSUM_UNVERIFIED, name, message))
        elif locators:
            message = "The package is incomplete: this file lies elsewhere, and nothing is downloaded. Include it."
            problems.append(Problem(Code.FILE_REMOTE, locators[0].get(HREF, ""), message))
        elif next(file.iterancestors(f"{M}file"), None) is None:
            problems.append(_invalid(name, file, "file needs an FLocat"))
    for reference in references(root):
        if reference.get(HREF) and not is_remote(reference):
            add(reference, reference)
    return found, Findings(tuple(problems), tuple(warnings))


def _declared_formats(root: Element) -> dict[str, str]:
    formats: dict[str, str] = {}
    for element in root.iter(f"{{{LMER_FILE}}}format"):
        for section in element.iterancestors(f"{M}techMD"):
            formats.setdefault(section.get("ID", ""), xml.text_of(element))
    return formats


def broken_rules(root: Element, name: str) -> Iterator[Problem]:
    """The rules of METS and LMER that a native SIP must keep. An XSD would miss the dangling references."""
    carried = {element for data in root.iter(f"{M}xmlData") for element in data.iterdescendants(f"{M}*")}
    elements = [element for element in root.iter(f"{M}*") if element not in carried]
    ids: set[str] = set()
    for element in elements:
        if (key := element.get("ID")) is not None:
            if key.strip() in ids:
                yield _invalid(name, element, f"the ID {key!r} is used twice")
            ids.add(key.strip())
        elif element.tag == f"{M}file":
            yield _invalid(name, element, "file needs an ID")
    ids.update(element.get("ID", "") for element in root.iterfind(f".//{M}xmlData//*[@ID]"))
    for element in elements:
        for attribute, value in element.items():
            if attribute in ("FILEID", "ADMID", "DMDID"):
                for key in value.split():
                    if key not in ids:
                        yield _invalid(name, element, f"{attribute} names {key!r}, but nothing has that ID")
    if root.find(f"{M}structMap") is None:
        yield _invalid(name, root, "a METS needs a structMap")
    files = sum(1 for _ in own_sections(root, "fileSec", "file"))
    counts = [xml.text_of(element) for element in root.iterfind(f"{M}amdSec//{{{LMER_OBJECT}}}numberOfFiles")]
    if len(counts) == 1 and counts[0].lstrip("0") != str(files).lstrip("0"):
        message = f"numberOfFiles is {counts[0][:50]}, but the METS lists {files}. Correct it."
        yield Problem(Code.LMER_INVALID, name, message)
    identifiers = {names.nfc(xml.text_of(element)) for element in root.iter(PERSISTENT_IDENTIFIER)} - {""}
    if len(identifiers) > 1:
        message = (
            f"There are {len(identifiers)} different persistentIdentifier values. Keep the one that names the asset."
        )
        yield Problem(Code.LMER_INVALID, name, message)


def _invalid(name: str, element: Element, cause: str) -> Problem:
    return Problem(Code.METS_INVALID, name, f"Line {element.sourceline}: {cause}. Correct the METS.")
