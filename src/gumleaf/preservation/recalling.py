"""Asks for cold files. `jobs/waking.py` goes on with the work once they are there."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta

from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Damage, Problem, SystemFault
from gumleaf.catalogue import damage, recalls
from gumleaf.catalogue.recalls import FOR_AN_AUDIT, Recall
from gumleaf.repository import Repository
from gumleaf.storage.backend import Backend, RecallRefused, Refused, coldness_of
from gumleaf.storage.ocfl import StoredFile
from gumleaf.storage.reading import ObjectReader

WAITS = "It waits for files from cold storage, which can take hours or days, and then goes on by itself."
FIRST_LOOK = timedelta(seconds=5)

Wanted = tuple[Backend, str]


def named_in(repository: Repository, problems: Sequence[Problem]) -> list[Wanted]:
    """None while a warm location is merely away, since waiting for that costs nothing."""
    warm = tuple(f"{name}/" for name in repository.location_names if name not in repository.cold_names)
    if any(one.code == Code.STORAGE_UNAVAILABLE and f"{one.path}/".startswith(warm) for one in problems):
        return []
    paths = dict.fromkeys(problem.path for problem in problems if problem.code == Code.COPY_COLD)
    return [
        (backend, path.removeprefix(f"{backend.name}/"))
        for path in paths
        for backend in repository.backends
        if path.startswith(f"{backend.name}/")
    ]


def in_the_way_of(reader: ObjectReader, files: Iterable[StoredFile]) -> Iterator[Problem]:
    """It reads them all, so that one recall is enough, and has nothing that a warm copy can give."""
    for file in files:
        try:
            with suppress(Damage):
                reader.fetch(file, lambda _: None)
        except SystemFault as error:
            yield from error.problems


def ask(repository: Repository, asset_id: str, wanted: list[Wanted], job_id: str = FOR_AN_AUDIT) -> None:
    """Raises RecallRefused. With nothing wanted, the job can go on with the asset at once."""
    for backend, key in wanted:
        is_there(repository, backend, key)
    rows = [Recall(job_id, asset_id, backend.name, key, now(), now() + FIRST_LOOK) for backend, key in wanted]
    with repository.catalogue.writing() as connection:
        recalls.add(connection, *rows or [Recall(job_id, asset_id, "", "", now(), None)])


def repair_while_warm(repository: Repository, asset_id: str) -> None:
    """For one whose files have just been recalled: if it is damaged, an audit now spares a second recall."""
    with repository.catalogue.reading() as connection:
        is_damaged = damage.is_damaged(connection, asset_id)
    if is_damaged:
        ask(repository, asset_id, [])


def is_there(repository: Repository, backend: Backend, key: str) -> bool:
    """Or is gone. Otherwise it is asked for, which a server that is busy or away leaves to the next call."""
    storage = repository.settings.storage
    try:
        if not coldness_of(backend, key):
            return True
        backend.recall(key, storage.recall_days, storage.recall_tier)
    except RecallRefused:
        raise
    except Refused as refusal:
        message = f"The recall is refused, since the file may not be read. {refusal.problems[0].message}"
        raise RecallRefused([Problem(Code.RECALL_REFUSED, backend.name, message)]) from None
    except SystemFault:
        pass
    return False
