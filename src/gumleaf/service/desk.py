"""Starts the desk's process. Its parent holds the port, so that no other program can answer in its place."""

import shlex
from collections.abc import Iterator, Mapping

from gumleaf.base import settings
from gumleaf.base.children import Child
from gumleaf.base.home import Home
from gumleaf.base.problems import SystemFault
from gumleaf.identity import accounts, invitation
from gumleaf.service.forks import Fork
from gumleaf.service.opening import register_of
from gumleaf.service.server import listen

USUAL_PORT = 4280


class DeskProcess:
    def __init__(self, home: Home, port: int | None, option: str) -> None:
        """Without a port it takes the usual one, or a free one if another archive has that."""
        try:
            self.listener = listen(USUAL_PORT if port is None else port, option)
        except SystemFault:
            if port is not None or settings.load(home).desk.url:  # A proxy would pass requests on to a stranger.
                raise
            self.listener = listen(0, option)
        self._home = home
        self._admins = [user for user in accounts.listed(register_of(home), with_removed=False) if user.role == "admin"]
        self._invitation = "" if self._admins else invitation.issue(home)

    def start(self, environment: Mapping[str, str]) -> Child:
        descriptor = self.listener.fileno()
        command = ["gumleaf.web.process", str(self._home.path), str(descriptor)]
        return Fork(command, environment, descriptors=[descriptor])

    def lines(self) -> Iterator[str]:
        local = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        url = (settings.load(self._home).desk.url or local).rstrip("/")
        yield f"Desk:       {url}" + (f" (from {local})" if url != local else "")
        if self._invitation:
            yield f"            Make its first admin at {url}/setup?key={self._invitation}"
        elif not any(user.has_password or user.subject for user in self._admins):
            command = ["gumleaf", "--home", str(self._home.path), "user", "password", self._admins[0].name]
            yield f"            To sign in there, first run `{shlex.join(command)}`"
