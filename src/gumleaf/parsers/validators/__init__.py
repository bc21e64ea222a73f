"""Whether a file is whole. Each file of this package is for one format, and is found by being here.

It has `EXTENSIONS`, which promise the format; `LIBRARIES`, which name the tool; `is_for`, which knows the format by a
file's first bytes; and `check`, which notes properties and raises a `Verdict` unless the file is intact. Only `check`
imports a library, since only that runs in a helper. Its docstring says, for the manual too, what the check proves.
"""

import importlib
import pkgutil
import re
from functools import cache
from typing import Protocol, cast

from gumleaf.base.version import SOFTWARE
from gumleaf.parsers import sources
from gumleaf.parsers.validity import Properties, Sample, Verdict

_MAX_REASON = 300
# Several libraries report a lack of memory with the error that they also have for a bad file.
_OUT_OF_MEMORY = re.compile(r"(out of|insufficient|allocate) memory|bad_alloc|unable to allocate", re.IGNORECASE)


class Validator(Protocol):
    EXTENSIONS: tuple[str, ...]
    LIBRARIES: tuple[str, ...]

    def is_for(self, sample: Sample) -> bool: ...

    def check(self, path: str, properties: Properties) -> None: ...


@cache
def by_name() -> dict[str, Validator]:
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    return {name: cast(Validator, importlib.import_module(f"{__name__}.{name}")) for name in names}


@cache
def promising_extensions() -> frozenset[str]:
    return frozenset(extension for validator in by_name().values() for extension in validator.EXTENSIONS)


def name_for(sample: Sample) -> str | None:
    return next((name for name, validator in by_name().items() if validator.is_for(sample)), None)


def tool_of(name: str) -> str:
    return ", ".join(filter(None, map(sources.with_version, by_name()[name].LIBRARIES))) or SOFTWARE


def validate(name: str, source: sources.Source) -> tuple[str, str, Properties]:
    """The validity, the reason for it, and the properties."""
    path, properties = sources.path_of(source), Properties()
    try:
        by_name()[name].check(path, properties)
    except Verdict as verdict:
        if _OUT_OF_MEMORY.search(str(verdict)):
            raise MemoryError from None
        return verdict.validity, " ".join(str(verdict).replace(path, "the file").split())[:_MAX_REASON], properties
    return "intact", "", properties
