"""Why a person may or may not see and have an asset or a file. It asks the policy just as the gate does."""

from collections import Counter

from attrs import evolve

from gumleaf import policy
from gumleaf.access import source as sources
from gumleaf.access.stored_rights import StoredRights
from gumleaf.aip import salvage
from gumleaf.base.problems import unknown
from gumleaf.base.spill import Spool
from gumleaf.base.text import count
from gumleaf.identity import accounts
from gumleaf.identity.register import Register
from gumleaf.model.actions import Action
from gumleaf.model.files import FileRecord
from gumleaf.model.results import Explanation, Table
from gumleaf.policy import Principal, Target, targets
from gumleaf.repository import Repository

_OF_THE_ASSET = (Action.SEE, Action.FIND)
_OF_FILES = (Action.SEE_FILE, Action.SEARCH_TEXT, Action.DOWNLOAD, Action.OVERRIDE)
_BEYOND_READING = (Action.SEE_HISTORY, Action.DEPOSIT)


def explain(
    repository: Repository, asker: Principal, name: str | None, either_id: str, path: str | None
) -> Table[Explanation]:
    """For the account `name`, or the public. The asker must be staff of the asset.

    Of several files, an action is allowed if it is for any, and the reason says for how many it is not.
    """
    targets.require_staff(repository, asker, [either_id])
    who = evolve(Principal.of(accounts.as_an_actor(Register.of(repository), name), repository.settings), viewer=asker)
    source = sources.pin(repository, either_id, None, None, may_mend=True, even_withdrawn=True)
    rights = StoredRights(repository, source)
    found = salvage.files(source.reader, source.commit) if path is None else sources.locate(repository, source, path)
    if found is None:
        raise unknown("The latest version has no such file or folder.", path or "")
    files = Spool([found] if isinstance(found, FileRecord) else (one for one in found if one.role == "content"))
    examples: dict[tuple[Action, bool], tuple[str, Target]] = {}
    refused = Counter[Action]()
    for file, target in rights.of_each(files):
        for action in _OF_FILES:
            is_allowed = policy.allows(who, action, target)
            examples.setdefault((action, is_allowed), (file.path, target))
            refused[action] += not is_allowed

    def row(action: Action) -> Explanation:
        _, target = examples.get((action, True)) or examples.get((action, False)) or ("", rights.whole)
        said = Explanation(action.value, *policy.decide(who, action, target))
        if not (said.allowed and refused[action]):
            return said
        other_path, other = examples[action, False]
        but = f"But not for {refused[action]:,} of {count(len(files), 'file')}, such as {other_path}:"
        return evolve(
            said, is_partial=True, because=f"{said.because} {but} {policy.decide(who, action, other).because}"
        )

    return Table(map(row, (*_OF_THE_ASSET, *_OF_FILES, *_BEYOND_READING)))
