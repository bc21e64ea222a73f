"""One reader per kind of package. A new kind is one file here and one entry in `_KINDS`."""

import time
from collections.abc import Callable
from pathlib import Path

from attrs import evolve

from gumleaf.base.problems import Code, ContentError, Problem
from gumleaf.metadata import mets, writing
from gumleaf.metadata.fingerprint import fingerprint
from gumleaf.model import ids, names
from gumleaf.model.claims import Findings
from gumleaf.sip import checksums, extract
from gumleaf.sip.extract import Tree
from gumleaf.sip.kinds import bag, foreign, native, plain
from gumleaf.sip.kinds.package import Package, Reading
from gumleaf.sip.model import Sip

_KINDS: tuple[Callable[[Tree, Path], Package | None], ...] = (bag.recognise, native.recognise, foreign.recognise)


def recognise(tree: Tree, work: Path, container_name: str) -> Package:
    """Needs the bytes of only those files that `names.describes_package` picks."""
    wrapper = names.wrapper(tree.files, tree.folders)
    for root in [tree, *([tree.below(wrapper)] if wrapper else [])]:
        for kind in _KINDS:
            if package := kind(root, work):
                return package
    # Without metadata to mark the root, only `photos/` in `photos.zip` is known to be mere wrapping.
    if wrapper and container_name.startswith(f"{wrapper}."):
        return plain.Plain(tree.below(wrapper), may_be_wrapped=False)
    return plain.Plain(tree, may_be_wrapped=True)


def read(tree: Tree, work: Path, container_name: str = "", given_id: str | None = None, fallback_id: str = "") -> Sip:
    """The internal SIP. What is wrong with it is in its findings, unless it cannot be read or has no id."""
    package = recognise(tree, work, container_name)
    reading = package.read()
    own_id = package.own_id()
    findings = _with_enclosed_checksums(package, reading) + Findings(warnings=tuple(names.case_twins(reading.content)))
    if (chosen := given_id if given_id is not None else own_id or fallback_id or None) is None:
        message = f"The package names no id. {package.where_the_id_goes}, or give one with --id."
        raise ContentError([Problem(Code.ID_MISSING, "", message), *findings.problems, *findings.damage])
    external_id = ids.checked(chosen)
    if own_id and reading.mets and ids.normalised(own_id) != external_id:
        message = f"The METS names the id {own_id}. The given id was used instead."
        findings += Findings(warnings=(Problem(Code.ID_OVERRIDDEN, "mets.xml", message),))
    if reading.mets:
        entry, root = reading.mets
    else:
        entry = extract.keep(
            work, "mets.xml", writing.generate(external_id, reading.content, reading.sections), time.time_ns()
        )
        root = mets.parse(entry.blob, "mets.xml")
    # Whatever a reader did not take as content is kept beside it, so that no kind can lose a file.
    taken = {file.blob for file in [entry, *reading.content.values()]}
    folders = {path: mtime for path, mtime in reading.folders.items() if "__MACOSX" not in path.split("/")}
    filled = names.parents([*reading.content, *folders])
    return Sip(
        kind=package.kind,
        content_prefix=package.content_prefix,
        external_id=external_id,
        id_is_confirmed=given_id is not None or reading.mets is not None,
        content=dict(sorted(reading.content.items())),
        empty_folders={path: mtime for path, mtime in sorted(folders.items()) if path not in filled},
        mets=entry,
        metadata_fingerprint=fingerprint(root, external_id),
        findings=findings,
        attachments=_attachments(tree, package, taken),
        declared_formats=reading.declared_formats,
        claims=reading.claims,
        has_own_mets=reading.has_own_mets,
    )


def _with_enclosed_checksums(package: Package, reading: Reading) -> Findings:
    enclosed, verified = checksums.verify_enclosed(
        package.tree.files, package.content_prefix, reading.verified_documents
    )
    # A file that its METS has no checksum for may have been verified by a list.
    warnings = (w for w in reading.findings.warnings if w.code != Code.CHECKSUM_UNVERIFIED or w.path not in verified)
    return evolve(reading.findings, warnings=tuple(warnings)) + enclosed


def _attachments(tree: Tree, package: Package, taken: set[str]) -> dict[str, extract.Entry]:
    """By their paths below `provenance/`. Litter beside a wrapping folder lies outside the package's root."""
    inside = {entry.blob: path for path, entry in package.tree.files.items() if entry.blob not in taken}
    return {
        f"submission/{inside[entry.blob]}" if entry.blob in inside else f"wrapping/{path}": entry
        for path, entry in sorted(tree.files.items())
        if entry.blob not in taken
    }
