"""What every operation that is a flow declares. `gumleaf/operations.py` has them all."""

import inspect
import json
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar, dataclass_transform, get_args

from gumleaf.base.problems import UsageError
from gumleaf.model.actors import Permission, Role

R_co = TypeVar("R_co", covariant=True)


@dataclass_transform(frozen_default=True)
class Operation(Generic[R_co]):
    """A subclass's fields are its input, and the parameters of its flow. Its docstring is what the Prefect UI shows."""

    permission: ClassVar[Permission]
    flow: ClassVar[str]
    schedule: ClassVar[str | None]

    def __init_subclass__(cls, *, name: str, role: Role, flow: str, schedule: str | None = None) -> None:
        """`flow` is below `gumleaf.flows`, and is imported only for a run. `schedule` is a line of cron."""
        cls.permission, cls.flow, cls.schedule = Permission(name, role), f"gumleaf.flows.{flow}", schedule
        dataclass(frozen=True)(cls)

    def __post_init__(self) -> None:
        require_utf8(vars(self))
        for name, kind in inspect.get_annotations(type(self)).items():
            value, choices = getattr(self, name), [one for one in get_args(kind) if isinstance(one, str)]
            if choices and value not in choices:
                raise UsageError(f"{value!r} is none of {', '.join(choices)}.")

    def needs(self) -> Permission:
        """For this very input."""
        return self.permission

    def run_name(self) -> str:
        return self.permission.name


def require_utf8(given: object) -> None:
    """Of all text in it. Flow parameters travel as JSON."""
    try:
        json.dumps(given, ensure_ascii=False, default=str).encode()
    except UnicodeEncodeError as error:
        start, end = error.object.rfind('"', 0, error.start) + 1, error.object.index('"', error.end)
        raise UsageError(f"{error.object[start:end]!a} is not valid UTF-8. Rename it.") from None
