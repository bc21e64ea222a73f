"""Has each file validated by the rules of its format, and applies the archive's policy to what is found."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

from attrs import evolve

from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Problem
from gumleaf.base.progress import Meter
from gumleaf.base.settings import ParserSettings, Settings
from gumleaf.base.spill import batched
from gumleaf.base.streams import overlapped, read_at
from gumleaf.base.text import printable
from gumleaf.base.version import SOFTWARE
from gumleaf.checks.formats import Identification
from gumleaf.model.files import Format, Validation
from gumleaf.model.findings import extension_of
from gumleaf.model.records import Event
from gumleaf.parsers import pool, validators
from gumleaf.parsers.validity import SAMPLE_BYTES, Sample
from gumleaf.sip.files import Files, PackageFile

Validated = tuple[str, PackageFile, Validation]
_GAVE_UP = "The check gave up"
_MAX_NAMED = 20
_AHEAD = 64  # So that one slow file does not keep the other helpers idle.
_LOOSE_EXTENSIONS = (".doc", ".xls", ".ppt", ".mp3", ".ogg", ".avi", ".mpg", ".mpeg")
"""Good files of other formats have these too, or have no fixed start. So they promise only that there is something."""
_BLANK_BYTES = 1 << 16
_MAX_OWNER_FILE = 165


def with_policy(identified: Identification, files: Files, settings: Settings, prefix: str) -> Identification:
    """The files have been identified."""
    counts, tools, damaged = Counter[str](), set[str](), list[str]()
    actions = {Code.FORMAT_DAMAGED: settings.validation.damaged, Code.FORMAT_ENCRYPTED: settings.validation.encrypted}
    for path, _, found in validate(files, settings.parsers) if settings.validation.enabled else ():
        counts[found.validity] += 1
        tools.update(found.tool.split(", "))
        if problem := problem_of(prefix + path, found):
            identified.ruling.add(actions.get(problem.code, "warn"), problem)
        if found.validity == "damaged" and len(damaged) < _MAX_NAMED:
            damaged.append(printable(path))
    counts["unchecked"] += len(files) - counts.total()
    if counts["unchecked"] == counts.total():
        return evolve(identified, validity=+counts)
    detail = summary(counts) + (f". Damaged: {', '.join(damaged)}" if damaged else "")
    outcome, agent = "fail" if damaged else "success", ", ".join(sorted(tools))
    event = Event(type="validation", at=now(), outcome=outcome, detail=detail, agent=agent)
    return evolve(identified, validity=+counts, validation=event)


def summary(counts: Counter[str]) -> str:
    return ", ".join(f"{number:,} {validity}" for validity, number in (+counts).most_common())


def problem_of(path: str, found: Validation) -> Problem | None:
    if found.validity == "damaged":
        return Problem(Code.FORMAT_DAMAGED, path, f"The file is damaged. {found.reason}. Look for a better copy.")
    if found.validity == "encrypted":
        return Problem(Code.FORMAT_ENCRYPTED, path, f"The file is encrypted. {found.reason}. Look for an open copy.")
    if has_given_up(found):
        return Problem(Code.NOT_VALIDATED, path, f"{found.reason}. The settings under `parsers` have its limits.")
    return None


def has_given_up(found: Validation) -> bool:
    return found.validity == "unchecked" and found.reason.startswith(_GAVE_UP)


def validate(files: Files, settings: ParserSettings) -> Iterator[Validated]:
    """Those of a format that can be checked. Each verdict is noted in the table too."""
    meter = Meter("Validating", files.total_size())

    def jobs() -> Iterator[Callable[[], Validated]]:
        passed_over = 0
        for path, file in files.pairs():
            if name := _validator_for(path, file):
                yield partial(_validated, path, file, name, settings)
            elif _is_misnamed(path, file):
                yield partial(_not_as_named, path, file)
            else:
                passed_over += file.size
        meter.add(passed_over)

    def counted() -> Iterator[Validated]:
        for path, file, found in overlapped(jobs(), pool.WORKERS, _AHEAD):
            meter.add(file.size)
            yield path, file, found

    for batch in batched(counted(), 500):
        files.note_validations((file, found) for _, file, found in batch)
        yield from batch


def _validator_for(path: str, file: PackageFile) -> str | None:
    found, extension = file.format or Format(), extension_of(path)
    if not file.size or (found.mime == "text/plain" and extension not in validators.promising_extensions()):
        return None
    start = read_at(file.place, file.offset or 0, min(file.size, SAMPLE_BYTES))
    return validators.name_for(Sample(start, extension, "" if found.is_guess else found.mime))


def _is_misnamed(path: str, file: PackageFile) -> bool:
    """A file of another known format is not damaged. It gets the warning that its name is wrong."""
    is_unknown = not (file.format and file.format.puid) or file.format.is_guess
    if not is_unknown or _is_owner_file(path, file):
        return False
    if extension_of(path) in _LOOSE_EXTENSIONS:
        return not file.size or not any(read_at(file.place, file.offset or 0, min(file.size, _BLANK_BYTES)))
    return extension_of(path) in validators.promising_extensions()


def _is_owner_file(path: str, file: PackageFile) -> bool:
    """Microsoft Office leaves `~$report.docx` behind, which says only who had the document open."""
    return path.rpartition("/")[2].startswith("~$") and file.size <= _MAX_OWNER_FILE


def _not_as_named(path: str, file: PackageFile) -> Validated:
    reason = f"It does not start as a {extension_of(path)} file does" if file.size else "It is empty"
    return path, file, Validation("damaged", reason, SOFTWARE, _this_second())


def _validated(path: str, file: PackageFile, name: str, settings: ParserSettings) -> Validated:
    try:
        allowance = pool.Allowance.for_a_file(settings, file.size)
        validity, reason, properties = pool.run(validators.validate, allowance, name, file.source)
    except pool.ParserFailed as failure:
        validity, reason, properties = "unchecked", f"{_GAVE_UP}: {failure}".replace(file.place, "the file"), {}
    return (
        path,
        file,
        Validation(validity, printable(reason.rstrip(".")), validators.tool_of(name), _this_second(), properties),
    )


def _this_second() -> str:
    return now().isoformat(timespec="seconds")
