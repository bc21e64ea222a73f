"""One side of `release.py`. It does what each line of its input names, and prints the seconds that this has taken.

It uses only what both trees have.
"""

import os
import sys
import time
import uuid
from pathlib import Path
from unittest import mock

from benchmarks.rig import expect, rig
from tests.support.packages import native


def small_sip(number):
    return native({f"{n}.txt": b"file %d of %d\n" % (n, number) * 50 for n in range(5)}, f"sip-{number}")


class Side:
    """Each method prepares, and returns the function to time."""

    def __init__(self, made):
        self._rig, self._site = made, None

    def fill(self, number):
        from gumleaf.flows.runtime.engine import replaced_by
        from tests.support.plain_engine import PlainEngine

        self._site, self._assets = self._rig.site(), int(number)
        with replaced_by(PlainEngine()), mock.patch("os.fsync"):
            for one in range(self._assets):
                self._site.store(small_sip(one))
        return lambda: self._rig.site().store(small_sip(0))

    def _lose_the_catalogue(self):
        for file in self._site.home.glob("catalogue.db*"):
            file.unlink()

    def rebuild(self):
        def work():
            result = self._site.rebuild()
            assert (result.assets, result.problems) == (self._assets, [])

        self._lose_the_catalogue()
        return work

    def examine(self):
        """The first one also indexes the text."""

        def work():
            assert [one.outcome for one in self._site.examine(all=True)] == ["unchanged"] * self._assets

        return work

    def ingest(self, sip):
        self._site = self._rig.site()
        return lambda: expect(self._site.ingest(sip), "stored")

    def add(self):
        (file := self._site.folder / f"{uuid.uuid4()}.txt").write_text(file.name)
        return lambda: expect(self._site.edit("bench", add={file.name: file}), "migrated")

    def inbox(self):
        from benchmarks import inbox

        site = self._rig.site(inbox__settle_seconds=0)
        for number in range(inbox.SIPS):
            site.drop(small_sip(number), f"{number}.zip")
        return lambda: inbox._rate(
            self._rig.server, ["gumleaf.service.inbox_worker", str(site.home), "--until-idle"], 11
        )


if __name__ == "__main__":
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    with rig(1, Path(sys.argv[1])) as made:
        side = Side(made)
        for name, *arguments in map(str.split, sys.stdin):
            work = getattr(side, name)(*arguments)
            made.rest()
            started = time.perf_counter()
            work()
            print(time.perf_counter() - started, file=answers, flush=True)
