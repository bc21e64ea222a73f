"""What every operation that is a flow declares. `gumleaf/operations.py` has them all."""

import copy
import inspect
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Literal, Self, TypeVar, dataclass_transform, get_args

from gumleaf.base.problems import UsageError
from gumleaf.base.text import printable
from gumleaf.model import ids, names, paths
from gumleaf.model.actors import Permission, Role
from gumleaf.model.choices import require_one_of

R_co = TypeVar("R_co", covariant=True)
_MAX_NAME = 200
_PATHS = frozenset(("path", "file", "remove"))
Queue = Literal["readers", "default", "parts"]
"""Of the work pool, by priority."""
Size = Literal["one item", "many items", "no job"]
"""Many items are shared out among the workers. "no job" is for what nobody asks for, and for a part of a job."""


@dataclass_transform(frozen_default=True)
class Operation(Generic[R_co]):
    """A subclass's fields are its input, and the parameters of its flow. Its docstring is what the Prefect UI shows."""

    permission: ClassVar[Permission]
    flow: ClassVar[str]
    flow_name: ClassVar[str]
    schedule: ClassVar[str | None]
    queue: ClassVar[Queue]
    size: ClassVar[Size]
    places: ClassVar[tuple[str, ...]]
    """The fields that name files or folders."""

    def __init_subclass__(
        cls,
        *,
        name: str,
        role: Role,
        flow: str,
        flow_name: str | None = None,
        schedule: str | None = None,
        queue: Queue = "default",
        size: Size = "one item",
        places: str = "",
    ) -> None:
        """`flow` is below `gumleaf.flows`, and is imported only for a run. `schedule` is a line of cron."""
        cls.permission, cls.flow, cls.flow_name = (
            Permission(name, role, by_grant=True),
            f"gumleaf.flows.{flow}",
            flow_name or name,
        )
        cls.schedule, cls.queue, cls.size, cls.places = schedule, queue, size, tuple(places.split())
        dataclass(frozen=True)(cls)

    @classmethod
    def result_type(cls) -> Any:
        return type_arguments(cls)[0]

    def __post_init__(self) -> None:
        self._spell_paths()
        require_utf8(vars(self))
        for name, kind in inspect.get_annotations(type(self)).items():
            value, choices = getattr(self, name), [one for one in get_args(kind) if isinstance(one, str)]
            if choices:
                require_one_of(choices, value)
            if isinstance(value, str) and list[str] in get_args(kind):
                vars(self)[name] = [value]
            elif isinstance(value, Mapping) and dict[str, list[str]] in get_args(kind):
                vars(self)[name] = {key: [one] if isinstance(one, str) else one for key, one in value.items()}

    def from_here(self) -> Self:
        """With absolute paths, since another process may carry it out."""
        made = copy.copy(self)
        for name in self.places:
            if isinstance(given := getattr(self, name), Mapping):
                vars(made)[name] = {key: paths.absolute(place) for key, place in given.items()}
            elif given is not None and os.fspath(given).strip():
                vars(made)[name] = paths.absolute(given)
        made._spell_paths()
        require_utf8(vars(made))
        return made

    def _spell_paths(self) -> None:
        """A SIP, or a file of an asset, may be named by its very bytes, as a shell completes them."""
        for name in _PATHS.intersection(vars(self)):
            given = getattr(self, name)
            vars(self)[name] = list(map(_spelt, given)) if isinstance(given, list) else _spelt(given)

    def needs(self) -> Permission:
        """For this very input."""
        return self.permission

    def managed(self) -> list[str | None]:
        """The ids of what the asker must be staff of. None stands for the whole archive.

        A grant of the role lets someone start any operation, so this is what keeps them to their part. An operation
        that learns of its assets only at work has none here, and asks the policy about each.
        """
        return [getattr(self, "id", None)] if self.permission.role == "archivist" else []

    def subjects(self) -> list[str]:
        """What it is about: the asset ids that its id may mean, each perhaps with a part after a #."""
        named = getattr(self, "id", None)
        return ids.candidates(named) if named else []

    def yields_to_a_later_one(self) -> bool:
        """Whether it would undo a later job of its kind about one of its subjects, if carried out after that."""
        return False

    def run_name(self) -> str:
        return self.permission.name

    def shown_name(self) -> str:
        return printable(self.run_name())[:_MAX_NAME]


def _spelt(given: object) -> object:
    return names.readable(given) if isinstance(given, str) and not names.is_utf8(given) else given


def type_arguments(subclass: type) -> tuple[Any, ...]:
    """What it gives to its generic base."""
    return get_args(vars(subclass)["__orig_bases__"][0])


def require_utf8(given: object) -> None:
    """Of all text in it. Flow parameters travel as JSON."""
    try:
        json.dumps(given, ensure_ascii=False, default=str).encode()
    except UnicodeEncodeError as error:
        start, end = error.object.rfind('"', 0, error.start) + 1, error.object.index('"', error.end)
        raise UsageError(f"{error.object[start:end]!a} is not valid UTF-8. Rename it.") from None
