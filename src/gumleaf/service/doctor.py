"""Tries each configured service, and says how to mend what fails."""

import os
import shutil
import socket
import stat
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

import httpx
from attrs import frozen

from gumleaf.auditlog import log_check
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, classify, fault
from gumleaf.base.space import require_room
from gumleaf.base.text import count, size
from gumleaf.catalogue import damage, deletions, outbox, scans
from gumleaf.checks import diagnosis
from gumleaf.ingest.inbox.producers import inboxes
from gumleaf.model.results import Table, Value
from gumleaf.parsers import confinement, pool
from gumleaf.preservation import reconciling
from gumleaf.reporting import notices
from gumleaf.reporting.safety import safety
from gumleaf.repository import Repository
from gumleaf.service import own_server
from gumleaf.service.connection import explained, pointed_at, running_server
from gumleaf.storage import locations
from gumleaf.storage.backend import Backend, put_once

Verdict = Literal["ok", "warning", "failed"]
_LITTLE_SPACE = 10**9
_SECONDS_TO_COMPARE = 5
_MAX_NAMED = 5
_SERVICE_AT_FAULT = {
    Code.SETTINGS_INVALID: "settings",
    Code.PREFECT_UNAVAILABLE: "prefect",
    Code.DISK_FULL: "home",
    Code.LINK_BROKEN: "home",
}


@frozen
class Check(Value):
    service: str
    verdict: Verdict
    message: str


def examine(home: Home, open_repository: Callable[[], Repository]) -> Table[Check]:
    checks = [*_tried("prefect", partial(_prefect, home)), *_tried("home", partial(_home, home))]
    try:
        repository = open_repository()
    except Exception as error:
        for problem in classify(error).problems:
            is_a_server = problem.code == Code.CATALOGUE_UNAVAILABLE and "://" in problem.path
            advice = " Check catalogue.url, and that the server runs." if is_a_server else ""
            checks = [check for check in checks if check.message != str(problem)]
            service = _SERVICE_AT_FAULT.get(problem.code, "catalogue")
            checks.append(Check(service, "failed", f"{problem}{advice} The other services were not checked."))
        return Table(checks)
    for service, check in {
        "home": _privacy,
        "catalogue": _catalogue,
        "storage": _storage,
        "holdings": _holdings,
        "deletions": _deletions,
        "log": _log,
        "clamav": _clamav,
        "parsers": _parsers,
        "callback": _callback,
        "notices": _notices,
        "sign-on": _sign_on,
        "enduro": _enduro,
    }.items():
        checks += _tried(service, partial(check, repository))
    return Table(checks)


def _tried(service: str, check: Callable[[], Iterator[tuple[Verdict, str]]]) -> Iterator[Check]:
    try:
        yield from (Check(service, *found) for found in check())
    except Exception as error:
        yield from (Check(service, "failed", str(problem)) for problem in classify(error).problems)


def _prefect(home: Home) -> Iterator[tuple[Verdict, str]]:
    endpoint = running_server(home)
    if endpoint is None or endpoint.key:
        own_server.require_sound_database(home)
    if endpoint is None:
        yield "ok", "No server is running, so each command starts a temporary one. `gumleaf serve` is quicker."
        return
    from prefect.client.orchestration import get_client

    url = endpoint.api_url
    try:
        with explained(endpoint), pointed_at(endpoint), get_client(sync_client=True) as client:
            client.read_flows(limit=1)
    except (httpx.HTTPError, RuntimeError) as error:
        yield (
            "failed",
            f"{url} does not answer ({type(error).__name__}). Start it, or correct PREFECT_API_URL and its key.",
        )
    else:
        yield "ok", url


def _home(home: Home) -> Iterator[tuple[Verdict, str]]:
    home.make()
    for folder in (home.path, home.inbox, home.work, home.downloads, home.prefect):
        require_room(folder)
    if len({folder.stat().st_dev for folder in (*inboxes(home), home.claimed, home.held, home.quarantine)}) > 1:
        yield (
            "failed",
            "The inboxes, claimed/, held/ and quarantine/ must be on one file system, because SIPs move by rename.",
        )
    for folder in (home.inbox, home.claimed, home.held, home.quarantine, home.downloads, home.work):
        if not os.access(folder, os.W_OK):
            yield "failed", f"{folder} is not writable. Give this user write permission."
    free = shutil.disk_usage(home.work).free
    yield "ok" if free > _LITTLE_SPACE else "warning", f"{home.path}, with {size(free)} free for unpacking SIPs"


def _privacy(repository: Repository) -> Iterator[tuple[Verdict, str]]:
    folders = [repository.home.path, *(Path(name) for name in repository.location_names if "://" not in name)]
    for folder in (folder for folder in folders if folder.exists() and _is_open_to_all(folder)):
        yield "warning", f"Every user of this machine can read {folder}. Close it with `chmod o-rwx`."


def _is_open_to_all(folder: Path) -> bool:
    return all(one.stat().st_mode & stat.S_IXOTH for one in (folder, *folder.parents))


def _catalogue(repository: Repository) -> Iterator[tuple[Verdict, str]]:
    """Compares it with storage, or in a large archive with as much of it as a few seconds allow."""
    where, started = repository.locations(), time.monotonic()
    folders = reconciling.top_folders(where)
    for number, folder in enumerate(folders, 1):
        if asset_id := next(reconciling.lacking(repository, where, folder), None):
            yield "failed", f"It lacks what storage holds, such as the latest of {asset_id}. Run `gumleaf rebuild`."
            return
        if number < len(folders) and time.monotonic() - started > _SECONDS_TO_COMPARE:
            yield "ok", f"{repository.catalogue.name}, compared with {number / len(folders):.0%} of storage"
            return
    yield "ok", repository.catalogue.name


def _holdings(repository: Repository) -> Iterator[tuple[Verdict, str]]:
    with repository.catalogue.reading() as connection:
        damaged, infected = damage.damaged_assets(connection), scans.infected_assets(connection)
    for rows, state, advice in (
        (damaged, "damaged", "Run `gumleaf audit`, and restore from a backup what it cannot repair."),
        (infected, "infected", "`gumleaf show` names the files."),
    ):
        if rows:
            named = ", ".join(row[0] for row in rows[:_MAX_NAMED]) + (" and more" if rows[_MAX_NAMED:] else "")
            yield "failed", f"{count(len(rows), f'{state} asset')}: {named}. {advice}"
    for is_well, sentence in safety(repository).verdicts():
        yield "ok" if is_well else "warning", sentence


def _storage(repository: Repository) -> Iterator[tuple[Verdict, str]]:
    found = repository.locations().with_late
    for problem in (silent := (*found.down, *found.away)):
        yield (
            "failed",
            f"{str(problem).rstrip('.')}. Check the mount, or the bucket, endpoint and credentials."
            if "failed:" in problem.message
            else str(problem),
        )
    found.require_own()
    if found.up and not found.down:
        found.require_all()
    if found.has_primary or not (found.up or found.down):  # In a new archive the first will be the primary.
        locations.require_create_only(
            found.primary
            if found.has_primary
            else next(one for one in repository.backends if one.name not in found.late)
        )
    for backend in repository.backends:
        if backend in found.up:
            if not put_once(backend, key := f"gumleaf-probe-{uuid.uuid4().hex}", b"probe"):
                raise fault(
                    Code.STORAGE_UNAVAILABLE, "A test file read back differently than it was written.", backend.name
                )
            backend.delete(key)
            roles = ["primary"] * (found.has_primary and backend is found.primary) + ["late"] * (
                backend.name in found.late
            )
            roles += ["cold"] * (backend.name in repository.cold_names)
            yield "ok", backend.name + (f" ({', '.join(roles)})" if roles else "")
            yield from _bucket(backend)
        elif not any(problem.path == backend.name for problem in silent):
            yield "ok", f"{backend.name} is empty, and will be set up on first use"
            yield from _bucket(backend)
    by_device: dict[int, list[str]] = defaultdict(list)
    for name in (backend.name for backend in found.up if "://" not in backend.name):
        by_device[os.stat(name).st_dev].append(name)
    for together in (names for names in by_device.values() if len(names) > 1):
        yield "warning", f"{' and '.join(together)} lie on one file system, and would be lost together. Move one."


def _bucket(backend: Backend) -> Iterator[tuple[Verdict, str]]:
    if "://" in backend.name:  # s3fs is slow to import.
        from gumleaf.storage import buckets, s3

        assert isinstance(backend, s3.S3)
        yield from buckets.findings(backend)


def _deletions(repository: Repository) -> Iterator[tuple[Verdict, str]]:
    with repository.catalogue.reading() as connection:
        outcomes = deletions.count_outcomes(connection)
    for outcome, meaning in (("requested", "not yet decided"), ("pending", "not yet erased everywhere")):
        if number := outcomes[outcome]:
            yield "warning", f"{count(number, 'deletion')} {outcome}, and {meaning}. See `gumleaf delete list`."


def _log(repository: Repository) -> Iterator[tuple[Verdict, str]]:
    if damaged := log_check.known_damage(repository):
        yield "failed", f"Damage was found in {count(damaged, 'batch', 'batches')} of the log. Run `gumleaf audit`."


def _clamav(repository: Repository) -> Iterator[tuple[Verdict, str]]:
    return diagnosis.of_clamd(repository.settings.clamav, repository.has_scanned)


def _parsers(repository: Repository) -> Iterator[tuple[Verdict, str]]:
    """Asks a real helper, since a container or a service manager may take away what the kernel has."""
    home = repository.home
    places = [home.path, home.work, repository.catalogue.name, *repository.location_names]
    private = [str(place) for place in places if "://" not in str(place)]
    gaps = pool.run(confinement.gaps, pool.Allowance.for_a_file(repository.settings.parsers, 0), private)
    yield from (("warning", gap) for gap in gaps)
    if not gaps:
        yield "ok", "Confined: no network, and no file but the one that each is given"


def _reachable(host: str | None, port: int | None, setting: str) -> tuple[Verdict, str]:
    try:
        socket.create_connection((host, port or 0), timeout=5).close()
    except OSError as error:
        return "failed", f"{host}:{port} does not answer ({error}). Start it, or correct {setting}."
    return "ok", f"{host}:{port} takes connections ({setting}); nothing was sent"


def _url_reachable(url: str, setting: str) -> tuple[Verdict, str]:
    parts = urlsplit(url)
    return _reachable(parts.hostname, parts.port or (443 if parts.scheme == "https" else 80), setting)


def _callback(repository: Repository) -> Iterator[tuple[Verdict, str]]:
    if url := repository.settings.callback_url:
        yield _url_reachable(url.get_secret_value(), "callback_url")
    with repository.catalogue.reading() as connection:
        if pending := outbox.pending(connection):
            yield (
                "warning",
                f"{count(pending, 'callback')} not yet taken. `gumleaf serve` or the sweep sends them again.",
            )


def _notices(repository: Repository) -> Iterator[tuple[Verdict, str]]:
    for name in notices.misspelt(repository):
        yield "failed", f"{name} of notify.urls is no URL that Apprise knows. Correct it."
    if unsent := notices.unsent(repository):
        yield "warning", f"{count(unsent, 'notice')} not yet taken. Try `gumleaf notify --test`."


def _sign_on(repository: Repository) -> Iterator[tuple[Verdict, str]]:
    if issuer := repository.settings.desk.oidc_issuer:
        yield _url_reachable(issuer, "desk.oidc_issuer")


def _enduro(repository: Repository) -> Iterator[tuple[Verdict, str]]:
    settings = repository.settings.enduro
    if settings.model_fields_set:
        yield _url_reachable(f"//{settings.address}", "enduro.address")
    if settings.shared_path and not os.access(repository.home.resolve(settings.shared_path), os.W_OK):
        yield "failed", f"{settings.shared_path} is not writable. Mount it, and run the worker under Enduro's uid."
    for key in ("api_url", "oidc_token_url", "storage_service_url"):
        if url := getattr(settings, key):
            yield _url_reachable(url, f"enduro.{key}")
