"""The kinds of value that routes take."""

from datetime import date
from typing import Annotated, Any

from fastapi import Form
from pydantic import AfterValidator, BeforeValidator, Field

from gumleaf.model import ids
from gumleaf.model.curation import Audience

_ANY_TEXT = r"^[^\x00]*$"


def _unless_empty(value: Any) -> Any:
    """A form sends what was left empty, too."""
    return None if isinstance(value, str) and not value.strip() else value


Blank = BeforeValidator(_unless_empty)
Text = Annotated[str, Field(max_length=20_000, pattern=_ANY_TEXT)]
Value = Annotated[str, Field(pattern=_ANY_TEXT)]
"""Of a descriptive field. The archive has its own limit for that."""
Address = Annotated[Text, AfterValidator(ids.at_address)]
MaybeText = Annotated[Text | None, Blank]
Typed = Annotated[Text, Form()]
MaybeTyped = Annotated[MaybeText, Form()]
Ticked = Annotated[bool, Form()]
TypedValue = Annotated[Value, Form()]
TypedDay = Annotated[date | None, Blank, Form()]
ChosenAudience = Annotated[Audience | None, Blank, Form()]
Number = Annotated[int, Field(ge=1, le=1_000_000)]
Version = Annotated[Number | None, Blank]
Limit = Annotated[int, Field(ge=1, le=1000)]
Offset = Annotated[int, Field(ge=0, le=1_000_000_000)]
