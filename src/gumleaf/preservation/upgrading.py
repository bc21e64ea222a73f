"""Reads once more, a few at a time, the assets that an earlier gumleaf has catalogued without all their rights."""

import time
from contextlib import suppress

from gumleaf.base.problems import GumleafError, isolated
from gumleaf.catalogue import rights as catalogued
from gumleaf.preservation.stored_curation import catalogue_if_unread
from gumleaf.repository import Repository


def go_on(repository: Repository, seconds: float) -> None:
    """One that is damaged or cold is passed over. It is tried again when it is shown, examined or retrieved."""
    catalogue, deadline = repository.catalogue, time.monotonic() + seconds
    if not catalogued.is_being_upgraded(catalogue):
        return
    with suppress(GumleafError), catalogue.try_lock("upgrade") as is_free:
        while is_free and time.monotonic() < deadline and (asset_id := catalogued.next_outdated(catalogue)):
            with isolated([]):
                catalogue_if_unread(repository, asset_id)
            with catalogue.reading() as connection:
                has_failed = catalogued.unread(connection, asset_id)
            if has_failed and not repository.locations().up:
                return
            catalogued.note_upgraded_to(catalogue, asset_id)
