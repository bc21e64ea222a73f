"""Reads once more, a few at a time, the assets that an earlier gumleaf has catalogued."""

import time
from collections.abc import Callable
from contextlib import suppress

from gumleaf.base.problems import Code, GumleafError, Problem, isolated
from gumleaf.catalogue import rights as catalogued
from gumleaf.catalogue import upgrades
from gumleaf.preservation.cataloguing import afresh
from gumleaf.preservation.stored_curation import catalogue_if_unread
from gumleaf.repository import Repository, asset_lock

_PASSING = {
    Code.STORAGE_UNAVAILABLE,
    Code.CATALOGUE_UNAVAILABLE,
    Code.SETTINGS_INVALID,
    Code.DISK_FULL,
    Code.BUSY,
    Code.INTERRUPTED,
}
"""These are no fault of the asset."""


def go_on(repository: Repository, seconds: float) -> None:
    """With their rights. One that is damaged or cold is tried again when it is shown, examined or retrieved."""
    _walk(repository, upgrades.RIGHTS, _read_rights, seconds)


def catalogue_afresh(repository: Repository, seconds: float) -> None:
    """As a rebuild does, once all rights are read. That adds empty folders, files' descriptions and earlier names."""
    if not upgrades.RIGHTS.is_under_way(repository.catalogue):
        _walk(repository, upgrades.AFRESH, read_afresh, seconds)


def _walk(repository: Repository, walk: upgrades.Walk, read: Callable[[Repository, str], bool], seconds: float) -> None:
    """`read` returns False to have the walk wait at this asset."""
    catalogue, deadline = repository.catalogue, time.monotonic() + seconds
    if not walk.is_under_way(catalogue):
        return
    with suppress(GumleafError), catalogue.try_lock("upgrade") as is_free:
        while is_free and time.monotonic() < deadline and (asset_id := walk.next(catalogue)):
            if not read(repository, asset_id):
                return
            walk.note_tried(catalogue, asset_id)


def _read_rights(repository: Repository, asset_id: str) -> bool:
    with isolated([]):
        catalogue_if_unread(repository, asset_id)
    with repository.catalogue.reading() as connection:
        has_failed = catalogued.unread(connection, asset_id)
    return not has_failed or bool(repository.locations().up)


def read_afresh(repository: Repository, asset_id: str) -> bool:
    """That also settles events that are `unconfirmed`. False if it cannot be done now, but may be later.

    One that is damaged is passed over. The audit that finds it sound again does the same for it.
    """
    with isolated(problems := list[Problem]()), repository.catalogue.try_lock(asset_lock(asset_id)) as is_free:
        if not is_free or not (locations := repository.locations()).has_primary:
            return False
        if history := repository.find(locations, asset_id):
            afresh(repository, locations, history)
    return not any(one.code in _PASSING for one in problems)
