"""One reader per kind of package. A new kind is one file here and one entry in `_KINDS`.

It follows `package.py`. The first kind that recognises a package reads it.
"""

import time
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

from gumleaf.base.problems import Code, ContentError, Problem, fault
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.metadata import writing
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.writing import Section
from gumleaf.model import ids, names
from gumleaf.sip import checksums, extract, special_files
from gumleaf.sip.files import Files, PackageFile, Tree
from gumleaf.sip.kinds import archivematica, bag, exported, foreign, native, plain
from gumleaf.sip.kinds.package import Package
from gumleaf.sip.model import Given, Sip
from gumleaf.sip.verify import Verification

_KINDS: tuple[Callable[[Tree, Path], Package | None], ...] = (
    exported.recognise,
    bag.recognise,
    native.recognise,
    foreign.recognise,
)


def recognise(tree: Tree, work: Path, container_name: str) -> Package:
    """Needs the bytes of only those files that `names.may_describe_package` picks."""
    wrapper = tree.wrapper()
    for root in [tree, *([tree.below(wrapper)] if wrapper else [])]:
        for kind in _KINDS:
            if package := kind(root, work):
                return package
    # Without metadata to mark the root, only `photos/` in `photos.zip` is known to be mere wrapping.
    if wrapper and container_name.startswith(f"{wrapper}."):
        tree, wrapper = tree.below(wrapper), None
    top = f"{wrapper}/" if wrapper else ""
    return foreign.recognise_by_content(tree, top) or plain.Plain(tree, top)


def id_of(package: Package) -> str | None:
    """The bag of an Archivematica AIP may name the id of the transfer that it was made from."""
    content = package.tree.below("data") if package.kind == "bag" else package.tree
    return (package.kind != "native" and archivematica.aip.uuid_of(content)) or package.own_id()


def read(tree: Tree, work: Path, given: Given, container_name: str = "") -> Sip:
    """The internal SIP. What is wrong with it is in its findings, unless it cannot be read or has no id."""
    package = recognise(tree, work, container_name)
    verification = Verification(package.tree.files)
    reading = package.read(verification)
    checksums.verify_enclosed(verification, package.content_prefix, reading.is_verified_document)
    _verify_given(tree, given, verification)
    findings, own_id, content = verification.finish(), id_of(package), reading.content.files.without_litter()
    from_archivematica = archivematica.sections(
        package.kind, reading.content, package.tree, findings, reading.tag_encoding
    )
    findings.warnings.extend(names.case_twins(content))
    special_files.check(tree, content, findings)
    if (chosen := given.id if given.id is not None else own_id or given.proposed_id) is None:
        message = f"The package names no id, and was given none. {package.where_the_id_goes}. Or give `--id`."
        raise ContentError(chain([Problem(Code.ID_MISSING, "", message)], findings.problems, findings.damage))
    external_id, count = ids.checked(chosen), len(content)
    if own_id and reading.mets and ids.normalised(own_id) != external_id:
        message = f"The METS names the id {own_id}. The given id was used instead."
        findings.warnings.append(Problem(Code.ID_OVERRIDDEN, "mets.xml", message))

    def sections() -> Iterator[Section]:
        yield from reading.sections()
        yield from from_archivematica

    if reading.mets:
        mets_file, document = reading.mets
    else:
        generated = writing.generate(external_id, content.pairs(), count, sections())
        mets_file = extract.keep(work, "mets.xml", generated, time.time_ns())
        document = Mets(mets_file.on_its_own(), "mets.xml", is_stored=True)
    others = Spool(_attachments(tree.files.without(mets_file), package.tree.files.prefix, content, reading.kept_as))
    attachments = DiskDict((path, file) for path, file in others if path)
    repeating = sum(not path for path, _ in others)
    if count + len(attachments) + repeating + bool(reading.mets) < tree.files.table.size:
        raise fault(Code.SYSTEM_ERROR, "Reading this package would have left out some of its files.")
    return Sip(
        kind=package.kind,
        content_prefix=package.content_prefix,
        external_id=external_id,
        id_is_confirmed=given.id is not None or bool(reading.mets and own_id and not reading.rights),
        has_own_mets=reading.has_own_mets,
        content=content,
        files=count,
        bytes=content.total_size(),
        empty_folders=Spool(reading.content.empty_folders()),
        mets=mets_file,
        document=document,
        submitted=document,
        sections=sections,
        findings=findings,
        attachments=attachments,
        rights=reading.rights,
        original_paths=reading.original_paths,
    )


def _verify_given(tree: Tree, given: Given, of_package: Verification) -> None:
    verification, findings = Verification(tree.files), of_package.findings
    for match, comparison in verification.compared(verification.located(given.claims)):
        findings.problems.extend(comparison.mismatches)
        findings.checksums += comparison.supplied
        if comparison.is_verified:
            of_package.verified.add(match.file)
    findings.problems.extend(verification.findings.problems)


def _attachments(
    files: Files, root: str, content: Files, kept_as: Callable[[str], str | None]
) -> Iterator[tuple[str | None, PackageFile]]:
    """Whatever a reader did not take as content is kept beside it, so that no kind can lose a file.

    The paths are below `provenance/`. Litter beside a wrapping folder lies outside the package's root.
    """
    for _, file in files.pairs_outside(content):
        if not file.path.startswith(root):
            yield f"wrapping/{file.path}", file
        else:
            name = kept_as(file.path.removeprefix(root))
            yield name and f"submission/{name}", file
