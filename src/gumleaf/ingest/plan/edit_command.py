"""The `gumleaf edit` command that a warning offers."""

import shlex

from gumleaf.model.fields import Fields


def setting(external_id: str, fields: Fields) -> str:
    """On one line, and quoted for a shell."""
    options = []
    for name, values in fields.items():
        for value in values or [""]:
            options += ["--set", f"{name}={' '.join(value.split())}"]
    arguments = [*options, "--", external_id] if external_id.startswith("-") else [external_id, *options]
    return shlex.join(["gumleaf", "edit", *arguments])
