"""An edit of one asset. It goes through the loader's states, and so through its checks and subflows."""

import os

from gumleaf.base.home import Home
from gumleaf.base.problems import UsageError
from gumleaf.base.text import printable
from gumleaf.flows.loader import carry_out
from gumleaf.flows.loader.retrying import taking_up_what_it_held
from gumleaf.flows.runtime.engine import archive_flow
from gumleaf.flows.runtime.run import Run
from gumleaf.ingest.request import requested_edit
from gumleaf.model.edits import Edit, Revision, placed
from gumleaf.model.fields import tidied
from gumleaf.model.results import IngestResult
from gumleaf.sip.model import Given


@archive_flow("edit", lambda parameters: f"edit {printable(str(parameters['id']))[:200]}")
def edit(
    id: str,
    fields: dict[str, list[str]] | None = None,
    add: dict[str, str] | None = None,
    remove: list[str] | None = None,
    dry_run: bool = False,
    of: str | None = None,
    home: str | None = None,
) -> IngestResult:
    """Changes an asset's fields or files, and keeps all else. Only new bytes are stored.

    Args:
        id: The external id or the asset id.
        fields: Such as {"creator": ["Broham, Ada"]}. Each replaces that field, and one without values is removed.
        add: For each path in the asset, the file or folder on the worker that goes there. It replaces what is there.
        remove: Paths of files or folders. They stay in the earlier versions.
        dry_run: Check the edit, and store nothing.
        of: The version and revision that you saw, such as v2r3. The edit is held if it clashes with a later change.
        home: The archive's folder. Empty for the worker's GUMLEAF_HOME.
    """
    if not (fields or add or remove):
        raise UsageError("An edit needs a field to set, or a file to add or remove.")
    sources = {path: os.path.abspath(os.path.expanduser(one)) for path, one in placed((add or {}).items()).items()}
    wanted = Edit(add=sources, remove=tuple(remove or ()), of=Revision.parse(of) if of else None)
    given = Given(id, fields=tidied(fields or {}))
    with Run(home) as run, taking_up_what_it_held(run, Home.at(home)):
        return carry_out(run, requested_edit(Home.at(home), given, wanted, dry_run, run.actor, run.id))
