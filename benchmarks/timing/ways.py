"""A case, and the four ways to ask for it. Each way prepares, and gives the work and the check of its answer.

In a case's strings, {n} is a number of its own for each run, and other names come from the scene or from `before`.
"""

import json
import re
import shlex
from collections.abc import Callable
from datetime import date
from functools import partial

from attrs import field, frozen

from tests.support.servers import wait_for

WAYS = ("python", "command", "api", "desk")


def filled_in(value, known):
    if isinstance(value, dict):
        return {filled_in(key, known): filled_in(one, known) for key, one in value.items()}
    if isinstance(value, list):
        return [filled_in(one, known) for one in value]
    return value.format_map(known) if isinstance(value, str) else value


@frozen
class _Case:
    label: str
    python: Callable | None
    expected: str
    command: str | None = None
    api: str | None = None
    desk: str | None = None
    before: Callable = field(default=lambda scene, n: {}, kw_only=True)
    """What is not timed. It may give further names."""
    grows: bool = field(default=False, kw_only=True)
    """Whether its job is ten times as large in the larger scene."""


@frozen
class Read(_Case):
    """Its answer must have `expected`, a pattern. `python` takes the archive and the names.

    A page whose address starts with `public:` is asked of the public site, and one with `reader:` as a reader.
    """

    def by_python(self, scene, known):
        return lambda: _as_text(self.python(scene.site, known)), partial(self._check, known)

    def by_command(self, scene, known):
        return lambda: _commanded(scene, self.command, known), partial(self._check, known)

    def by_api(self, scene, known):
        return self._asking(scene, known, self.api, "/api/v1")

    def by_desk(self, scene, known):
        return self._asking(scene, known, self.desk, "")

    def _asking(self, scene, known, address, prefix):
        who, address = re.fullmatch("(?:([a-z]+):)?(.*)", filled_in(address, known)).groups()
        client = scene.client(who or "admin")
        return lambda: client.get(prefix + address).raise_for_status().text, partial(self._check, known)

    def _check(self, known, text):
        assert re.search(filled_in(self.expected, known), text), text[:2000]


@frozen
class Change(_Case):
    """`python` is the operation's class, and each of its results must have the outcome `expected`, a pattern.

    `api` and `desk` are a method, an address, and the keys of the body: one of `given`, or KEY=VALUE.
    """

    given: dict = field(factory=dict, kw_only=True)
    per_item: bool = field(default=False, kw_only=True)
    """Whether there must be at least as many results as the scene's size."""

    def by_python(self, scene, known):
        return partial(scene.site.run, self.python(**filled_in(self.given, known))), partial(self._check, known)

    def by_command(self, scene, known):
        def check(lines):
            self._check(known, [json.loads(line) for line in lines.splitlines()])

        return lambda: _commanded(scene, f"{self.command} --json", known), check

    def by_api(self, scene, known):
        client, (method, address, body) = scene.client("admin"), self._request(self.api, known)

        def work():
            return _awaited(client, client.request(method, f"/api/v1{address}", json=body))

        return work, partial(self._check, known)

    def by_desk(self, scene, known):
        """Until the job's page shows its end."""
        client, (_, address, form) = scene.client("admin"), self._request(self.desk, known)
        form["csrf"] = client.csrf

        def work():
            answer = client.post(address, data=form)
            assert answer.status_code in (202, 303), answer.text
            page = answer.headers.get("location") or answer.json()["next"]
            job_id = re.match("/jobs/([0-9a-f]+)", page)[1]
            wait_for(lambda: client.get(page).raise_for_status() and scene.site.job(job_id).ended, "the job", 600)
            return job_id

        return work, lambda job_id: self._check(known, _awaited(client, client.get(f"/api/v1/jobs/{job_id}")))

    def _request(self, line, known):
        method, address, *keys = line.split()
        body = {key: value or self.given[key] for key, _, value in (one.partition("=") for one in keys)}
        body = {key: str(value) if isinstance(value, date) else value for key, value in body.items()}
        return method, filled_in(address, known), filled_in(body, known)

    def _check(self, known, answer):
        results = answer if isinstance(answer, list) else [answer]
        outcomes = [
            one.get("outcome", one) if isinstance(one, dict) else getattr(one, "outcome", one) for one in results
        ]
        assert len(results) >= known["size"] * self.per_item, str(answer)[:2000]
        pattern = filled_in(self.expected, known)
        assert outcomes and all(re.fullmatch(pattern, str(one), re.DOTALL) for one in outcomes), str(answer)[:2000]


def _awaited(client, answer):
    while answer.status_code == 202:
        answer = client.get(answer.headers["location"])
    assert answer.is_success, answer.text
    return answer.json().get("items", answer.json())


def _commanded(scene, line, known):
    ended = scene.site.cli(*filled_in(shlex.split(line), known))
    assert ended.returncode == 0, ended.stderr + ended.stdout
    return ended.stdout


def _as_text(answer):
    """A long table is only read when it is gone through."""
    if isinstance(answer, bytes):
        return answer.decode(errors="replace")
    if hasattr(answer, "as_dict"):
        return json.dumps(answer.as_dict(), default=str)
    return answer if isinstance(answer, str) else "\n".join(map(_as_text, answer))
