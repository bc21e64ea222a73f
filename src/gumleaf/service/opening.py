"""Opens an archive outside a flow. Prefect is imported only where the settings name a block."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from gumleaf.base import progress_bars, settings
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, fault
from gumleaf.base.settings import Settings
from gumleaf.catalogue.database import Catalogue
from gumleaf.identity.register import Register

if TYPE_CHECKING:
    from gumleaf.repository import Repository


def catalogue_of(home: Home) -> Catalogue:
    return Catalogue(_settings(home, lambda loaded: loaded.catalogue.block).catalogue, home)


def repository_of(home: Home) -> "Repository":
    from gumleaf.repository import Repository

    return Repository(home, settings_of(home))


def settings_of(home: Home) -> Settings:
    return _settings(home, lambda loaded: loaded.names_blocks)


def register_of(home: Home) -> Register:
    return Register(home, partial(_catalogue_at_hand, home))


def _catalogue_at_hand(home: Home) -> Catalogue:
    """No Prefect server is started just to check a token, as it would be for `gumleaf serve` before its own."""
    if settings.load(home).catalogue.block:
        from gumleaf.service.connection import running_server

        if not running_server(home):
            raise fault(Code.PREFECT_UNAVAILABLE, "The catalogue's block cannot be read without a Prefect server.")
    return catalogue_of(home)


def _settings(home: Home, needs_blocks: Callable[[Settings], object]) -> Settings:
    if not needs_blocks(loaded := settings.load(home)):
        return loaded
    from gumleaf.service.connection import connected

    with progress_bars.shown(), connected(home):
        from gumleaf.blocks import resolve

        return resolve(loaded)
