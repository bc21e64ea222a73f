"""An archive under test, with short ways to feed and inspect it."""

import json
import os
import subprocess
from itertools import count

from gumleaf import Archive
from gumleaf.flows.runtime.run import open_repository
from tests.support import packages
from tests.support.servers import BIN


def codes(problems):
    return sorted({str(problem.code) for problem in problems})


def flip(path, at=None):
    data = bytearray(path.read_bytes())
    data[len(data) // 2 if at is None else at] ^= 1
    path.write_bytes(data)


def gumleaf(*arguments, home=None, environment=None, **options):
    """Runs the real command."""
    environment = {
        **(os.environ if environment is None else environment),
        **({"GUMLEAF_HOME": str(home)} if home else {}),
    }
    return subprocess.run(
        [BIN / "gumleaf", *map(str, arguments)], env=environment, capture_output=True, text=True, **options
    )


def without_a_server():
    return {name: value for name, value in os.environ.items() if name != "PREFECT_API_URL"}


class Site(Archive):
    def __init__(self, folder):
        super().__init__(folder / "home")
        self.folder, self._numbers, self._settings_given = folder, count(), {}
        self.configure(clamav__socket=str(folder / "no-clamd"))

    def configure(self, **settings):
        self._settings_given |= settings
        lines = (
            f"{key.replace('__', '.')} = {json.dumps(value, default=str)}\n"
            for key, value in self._settings_given.items()
        )
        (self.home / "gumleaf.toml").write_text("".join(lines))
        return self

    @property
    def repository(self):
        return open_repository(self.home)

    def package(self, members, name="sip.zip"):
        return packages.write(self.folder / f"sips/{next(self._numbers)}" / name, members)

    def send(self, members, name="sip.zip", **options):
        return self.ingest(self.package(members, name), **options)

    def store(self, members, name="sip.zip", **options):
        result = self.send(members, name, **options)
        assert result.outcome in ("stored", "migrated", "metadata_updated"), result.problems
        return result

    def refuse(self, sip, **options):
        """Asserts a rejection that leaves nothing behind, and returns its problems."""
        before = self.stored_files()
        result = self.send(sip, **options) if isinstance(sip, dict) else self.ingest(sip, **options)
        assert result.outcome == "rejected", (result.outcome, result.problems)
        assert self.stored_files() == before
        assert not os.listdir(self.home / "work")
        return result.problems

    def drop(self, members, name):
        """As a producer does: under a temporary name, then renamed."""
        return self.package(members, name).rename(self.home / "inbox" / name)

    def content(self, id="asset-1", format="zip", **options):
        result = self.retrieve(id, format=format, **options)
        assert result.outcome == "delivered", result.problems
        return packages.content(result.path)

    def aip(self, id="asset-1", **options):
        return self.retrieve(id, "simple_retrieve", **options).path / "aip.tar"

    def stored_files(self, pattern="*", location="storage"):
        return sorted(path for path in (self.home / location).glob(f"*/*/*/urn*/**/{pattern}") if path.is_file())

    def cli(self, *arguments, **options):
        return gumleaf(*arguments, home=self.home, **options)

    def as_a_reader(self):
        """Opens the archive to readers."""
        self.configure(access__default_audience="readers")
        return Archive(self.home, token=self.add_user(f"reader-{next(self._numbers)}", "reader").token)
