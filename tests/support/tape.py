"""A cold location on the tests' S3, and the passing of time for it."""

import os
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from unittest import mock

import httpx

from gumleaf.base.clock import now
from gumleaf.flows.runtime.dispatching import carry_here
from gumleaf.jobs import waking

_CLIENT = httpx.Client(trust_env=False)


class Tape:
    def __init__(self, url, server=None):
        self.url, self._server = url, server

    def _do(self, action, given=None):
        address = f"{self._server or os.environ['AWS_ENDPOINT_URL']}/_tape/{self.url.split('/')[2]}/{action}"
        return _CLIENT.post(address, json=given).raise_for_status().json()

    @property
    def asked(self):
        """The name of each file for which a restore has begun."""
        return sorted(key.rpartition("/")[2] for key in self._do("look"))

    def finish(self):
        self._do("finish")

    def expire(self):
        self._do("expire")

    def refuse(self, status, code, times):
        self._do("refuse", [[status, code]] * times)

    @contextmanager
    def opened(self):
        self._do("open")
        yield
        self._do("close")


def go_on(site, *, replicates=True):
    """What the service does an hour later. Returns the jobs that it has carried, as they are then."""
    later = {"side_effect": lambda: now() + timedelta(hours=1)}
    with (
        mock.patch("gumleaf.catalogue.recalls.now", **later),
        mock.patch("gumleaf.preservation.replicating.now", **later),
        nullcontext() if replicates else mock.patch.object(waking.replicating, "is_wanted", return_value=False),
    ):
        waking.wake(site.repository)
    due = [job.job_id for job in site.jobs(limit=1000) if job.outcome == "waiting" and not job.awaits_recall]
    for job_id in due:
        carry_here(site._home, job_id)
    return [site.job(job_id) for job_id in due]
