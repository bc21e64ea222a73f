"""The inboxes: the common one, and one for each producer, which stands for their account and its grants."""

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from attrs import evolve

from gumleaf.base.home import Home
from gumleaf.base.problems import ContentError, UsageError, classify
from gumleaf.curation.collections import to_add_to
from gumleaf.curation.curator import collection_named
from gumleaf.identity import accounts, credentials
from gumleaf.identity.register import Register
from gumleaf.ingest.inbox.tickets import INBOX
from gumleaf.model.actors import Actor, Permission
from gumleaf.model.users import UserChange
from gumleaf.policy import Principal, permissions
from gumleaf.repository import Repository

_DEPOSITING = Permission("inbox", "depositor", by_grant=True)
NO_DEPOSITOR = "Its inbox stands for an account that is removed, or may not deposit. Give it a role or a grant."


class Producer(NamedTuple):
    actor: Actor
    collection: str | None


def inboxes(home: Home) -> list[Path]:
    with suppress(FileNotFoundError), os.scandir(home.inboxes) as entries:
        return [home.inbox, *sorted(Path(one.path) for one in entries if one.is_dir(follow_symlinks=False))]
    return [home.inbox]


def inbox_of(home: Home, sender: str) -> Path:
    return home.inbox if sender == INBOX else home.inboxes / sender


def names_in(inbox: Path) -> list[str]:
    """A producer's may be closed or unreadable, which must not stop the others."""
    with suppress(FileNotFoundError, PermissionError):
        return os.listdir(inbox)
    return []


def of(repository: Repository, inbox: Path) -> Producer | None:
    """Of an inbox other than the common one. None if they may not deposit."""
    known = Register.of(repository).read()
    actor, account = credentials.without_a_credential(known, inbox.name), known.named(inbox.name)
    if actor and account and account.name == inbox.name and permissions.permits(actor, _DEPOSITING):
        return Producer(actor, account.inbox_collection)
    return None


def open_inbox(repository: Repository, actor: Actor, name: str, collection: str | None) -> UserChange:
    """Only the archive's user can enter it, until the operator lets the producer in."""
    with accounts.locked(repository, actor) as known:
        account, producer = accounts.named(known, name), accounts.as_an_actor(Register.of(repository), name)
        if not permissions.permits(producer, _DEPOSITING):
            raise UsageError(f"{account.name} may not deposit. Give them the role depositor or a grant first.")
        who = Principal.of(producer, repository.settings)
        into = collection_named(repository, locations := repository.locations(), collection) if collection else None
        try:
            into = into and to_add_to(repository, locations, who, into)
        except ContentError:
            raise UsageError(f"{account.name} may not deposit in {into}. Give them a grant first.") from None
        account, remark = account.model_copy(update={"inbox_collection": into}), f", for {into}" if into else ""
        change = accounts.save(repository, actor, account, "inbox_opened", remark)
    try:
        common = repository.home.inbox  # The producer is about to be let through the home.
        if not (mode := stat.S_IMODE(common.stat().st_mode)) & stat.S_IWOTH:
            common.chmod(mode & ~stat.S_IRWXO)
        repository.home.inboxes.mkdir(exist_ok=True, mode=0o711)
        (inbox := inbox_of(repository.home, account.name)).mkdir(exist_ok=True, mode=0o700)
    except OSError as error:
        raise classify(error) from error
    return evolve(change, inbox=inbox)
