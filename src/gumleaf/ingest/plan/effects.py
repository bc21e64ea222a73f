"""What a held SIP would do to its asset, for whoever decides on it."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from gumleaf.base.clock import now
from gumleaf.base.problems import Damage
from gumleaf.base.spill import Spool
from gumleaf.ingest.inbox.tickets import Effects
from gumleaf.ingest.plan.difference import paired
from gumleaf.ingest.plan.model import Plan
from gumleaf.metadata.description import the_whole
from gumleaf.model.fields import Fields
from gumleaf.model.files import FileRecord

_MAX_FILES, _MAX_VALUES, _MAX_CHARACTERS = 100, 20, 1000


def of(plan: Plan, before: Fields) -> Effects:
    after, first, number = the_whole(plan.sip.document).fields, list[tuple[str, str]](), 0
    with suppress(Damage):  # The reasons say so.
        for number, change in enumerate(_changes(plan), 1):
            first += [change] if number <= _MAX_FILES else []
    changed = (name for name in before | after if before.get(name) != after.get(name))
    fields = {name: (_cut(before.get(name, [])), _cut(after.get(name, []))) for name in changed}
    for path, (had, gets) in islice(plan.edit.described.items(), _MAX_FILES) if plan.edit else ():
        fields |= {f"{name} of {path}": (_cut(had[name]), _cut(gets[name])) for name in gets}
    return Effects(files=tuple(first), file_count=number, fields=fields, at=now())


def _changes(plan: Plan) -> Iterator[tuple[str, str]]:
    if plan.type == "metadata_update" or not (plan.sip.files or plan.edit):
        return
    stored = plan.reader.files(plan.stored.head) if plan.stored else Spool[FileRecord]()
    for was, now_is in paired((one for one in stored if one.role == "content"), plan.sip.content):
        if was and not now_is:
            yield "removed", was.path
        elif now_is and not (was and was.sha256 == now_is.sha256):
            yield "changed" if was else "added", now_is.path


def _cut(values: list[str]) -> list[str]:
    cut = [one[:_MAX_CHARACTERS] + "…" * (len(one) > _MAX_CHARACTERS) for one in values[:_MAX_VALUES]]
    return [*cut, "…"] if values[_MAX_VALUES:] else cut
