"""Starts the public site's process, if the site is turned on."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial

from gumleaf.base import settings
from gumleaf.base.children import Child
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, UsageError, fault
from gumleaf.service.forks import Fork
from gumleaf.service.server import listen

USUAL_PORT = 4281


class PublicProcess:
    def __init__(self, home: Home, port: int | None, stack: ExitStack) -> None:
        self._home, self._site = home, settings.load(home).public
        if port is not None and self._site.url is None:
            raise UsageError("The public site is off. Set public.url to the address at which people will reach it.")
        if self._site.logo and not (home.path / self._site.logo).is_file():
            raise fault(Code.SETTINGS_INVALID, f"{home.path / self._site.logo} is no file.", "public.logo")
        chosen = USUAL_PORT if port is None else port
        self._listeners = [stack.enter_context(listen(chosen, "--public-port"))] if self._site.url else []

    def starters(self, environment: Mapping[str, str]) -> list[Callable[[], Child]]:
        command = ["gumleaf.web.public.process", str(self._home.path)]
        return [
            partial(Fork, [*command, str(one.fileno())], environment, descriptors=[one.fileno()])
            for one in self._listeners
        ]

    def lines(self) -> list[str]:
        return [
            f"Public:     {self._site.url} (from http://127.0.0.1:{one.getsockname()[1]})" for one in self._listeners
        ]
