"""SIPs in the archive's care. Each lies in a folder of its own, which makes sense without the catalogue:

    <arrival>_<ingest id>/ticket.json
    <arrival>_<ingest id>/sip/<its name>

The folder moves by rename from `claimed/` to `held/` or `quarantine/`, and goes only once the SIP is committed.
"""

import json
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal

from attrs import evolve
from pydantic import BaseModel, ConfigDict, Field, model_validator

from gumleaf.base import durable, full_lists, scratch
from gumleaf.base.clock import from_ns, now
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, GumleafError, Problem
from gumleaf.base.text import count, printable
from gumleaf.containers.copying import copy_package
from gumleaf.identity import account_file
from gumleaf.ingest.inbox import naming
from gumleaf.ingest.inbox.uploads import Ending
from gumleaf.model import names
from gumleaf.model.actors import Granted, Role
from gumleaf.model.claims import Claim
from gumleaf.model.curation import Audience
from gumleaf.model.edits import Edit
from gumleaf.model.fields import Fields
from gumleaf.model.origins import Origin
from gumleaf.model.results import IngestResult

INBOX = "inbox"
"""The sender of what comes through the common inbox."""
_FOLDER = re.compile(r"\d{20}_[0-9a-f-]{36}")
_MAX_PROBLEMS = 200
_MAX_BACK_OFF = 3600


Order = Literal["known", "unsure", "restored", "unknown"]
"""A SIP is `unsure` until the ids of those that came with it have been read. It is `restored` if a restore has wiped
out its time of arrival, and `unknown` if it also has no known place among the others of its asset."""


class Decision(BaseModel):
    """A person's answer to a review."""

    model_config = ConfigDict(frozen=True)

    accepted: bool
    by: str
    entered_by: str | None = None
    reason: str = ""
    at: datetime = Field(default_factory=now)
    codes: tuple[str, ...] | None = None
    """Of the doubts that it has answered, where it is carried on to another package, as from a SIP to its AIP."""

    def answers(self, doubt: Problem) -> bool:
        return self.codes is None or doubt.code in self.codes


class Effects(BaseModel):
    """What accepting a held SIP would do."""

    model_config = ConfigDict(frozen=True)

    files: tuple[tuple[str, str], ...] = ()
    """The first that it adds, changes or removes: which of those, and the path."""
    file_count: int = 0
    fields: dict[str, tuple[list[str], list[str]]] = {}
    """The values that each has now, and would have."""
    at: datetime | None = None
    """When the asset was looked at. A deletion since then may have erased what this quotes."""


class Ticket(BaseModel):
    model_config = ConfigDict(frozen=True)

    ingest_id: str
    name: str
    arrival_ns: int
    submitted_by: str
    dated_ns: int = 0
    order: Order = "known"
    upload: Ending = "renamed"
    given_id: str | None = None
    proposed_id: str | None = None
    fields: Fields = {}
    claims: tuple[Claim, ...] = ()
    collection: str | None = None
    audience: Audience | None = None
    replace: bool = False
    edit: Edit | None = None
    """If it is an edit, its SIP is a folder of the files that it adds."""
    origin: Origin | None = None
    role: Role | None = None
    grants: tuple[Granted, ...] = ()
    """Both are the sender's when it was sent. The common inbox has none, and so has those of whoever loads it."""
    place: str | None = None
    """The asset id of the asset or collection whose staff decide on it."""
    effects: Effects = Effects()
    is_from_a_producer: bool = False
    is_deposit: bool = False
    """Whether someone has uploaded it, and may be watching."""
    external_id: str | None = None
    identified: bool = False
    """Whether the SIP has been searched for its id. Until then it could be for any asset."""
    attempts: int = 0
    not_before: datetime | None = None
    reasons: tuple[str, ...] = ()
    """Why it is held, or why its last attempt failed."""
    awaits_review: bool = False
    held_by: str | None = None
    """The flow run that last held it."""
    decision: Decision | None = None
    reasons_shown: tuple[str, ...] | None = None
    """Why it was held when that decision was made."""

    @model_validator(mode="before")
    @classmethod
    def _as_0_2_0_wrote_it(cls, data: Any) -> Any:
        if isinstance(data, dict) and "only_own_assets" in data and data.get("submitted_by") != INBOX:
            return {"role": "depositor" if data["only_own_assets"] else "archivist"} | data
        return data

    @property
    def is_from_an_inbox(self) -> bool:
        return self.is_from_a_producer or self.submitted_by == INBOX

    @property
    def arrived(self) -> datetime:
        return from_ns(self.arrival_ns)

    @property
    def key(self) -> str:
        return f"{self.arrival_ns:020}_{self.ingest_id}"

    @property
    def is_due(self) -> bool:
        return not self.awaits_review and (self.not_before is None or self.not_before <= now())

    def without_effects(self) -> "Ticket":
        return self.model_copy(update={"effects": Effects()})

    def backed_off(self, retry_seconds: float) -> "Ticket":
        pause = min(retry_seconds * 2 ** min(max(self.attempts - 1, 0), 20), _MAX_BACK_OFF)
        return self.model_copy(update={"not_before": now() + timedelta(seconds=pause)})


def lock_name(key: str) -> str:
    return f"ticket {key}"


def keys(*parents: Path) -> list[str]:
    """In order of arrival."""
    return sorted({name for parent in parents for name in os.listdir(parent) if _FOLDER.fullmatch(name)})


def find(home: Home, key: str) -> tuple[Path, Ticket] | None:
    """`claimed/` first: a folder only ever moves from there to `held/`, so it cannot slip past."""
    for parent in (home.claimed, home.held) if _FOLDER.fullmatch(key) else ():
        if ticket := _read(parent / key) or _afresh(home, parent / key):
            return parent / key, ticket
    return None


def _read(folder: Path) -> Ticket | None:
    try:
        ticket = Ticket.model_validate_json((folder / "ticket.json").read_bytes())
    except (OSError, ValueError):
        return None
    return ticket if ticket.key == folder.name else None


def _afresh(home: Home, folder: Path) -> Ticket | None:
    """For a SIP whose ticket is lost or damaged. The folder's name says what matters most."""
    if (sip := sip_in(folder)) is None:
        return None
    is_held = folder.parent == home.held or _has_limited_senders(home)
    arrival, _, ingest_id = folder.name.partition("_")
    return Ticket(
        ingest_id=ingest_id,
        name=printable(sip.name),
        arrival_ns=int(arrival),
        submitted_by="unknown" if is_held else INBOX,
        proposed_id=None if folder.parent == home.held else naming.proposed_id(sip),
        reasons=("Its ticket was damaged. Accept it to have it checked again.",) if is_held else (),
        awaits_review=is_held,
    )


def _has_limited_senders(home: Home) -> bool:
    """Whether a SIP may have come from someone who may change less than the common inbox may."""
    try:
        known = account_file.parsed(home, account_file.read(home))
    except GumleafError:
        return True
    has_depositors = any(one.role == "depositor" for one in known.accounts)
    return has_depositors or any(one.role != "reader" for one in known.grants) or any(home.inboxes.glob("*"))


def sip_in(folder: Path) -> Path | None:
    try:
        return next((folder / "sip").iterdir(), None)
    except OSError:
        return None


def save(folder: Path, ticket: Ticket) -> None:
    durable.write(folder / "ticket.json", f"{ticket.model_dump_json(indent=2)}\n".encode())


def reasons(first: Sequence[Problem], total: int = 0) -> tuple[str, ...]:
    """`total` counts the problems, where these are only the first."""
    lines = [str(problem) for problem in first[:_MAX_PROBLEMS]]
    more = max(total, len(first)) - _MAX_PROBLEMS
    return (*lines, f"and {more:,} more") if more > 0 else tuple(lines)


def is_among(problem: Problem, shown: Sequence[str]) -> bool:
    """A long list of reasons is cut short, and then stands for every file. The whole package's reasons come first."""
    return str(problem) in shown or (bool(problem.path) and len(shown) > _MAX_PROBLEMS)


def keep_full_list(folder: Path, full_list: Path | None) -> None:
    """In place of any from before. It lasts as long as the SIP."""
    (folder / full_lists.NAME).unlink(missing_ok=True)
    if full_list:
        durable.copy(full_list, folder / full_lists.NAME)


def full_list_in(folder: Path) -> Path | None:
    return path if (path := folder / full_lists.NAME).exists() else None


def hold_copy(home: Home, sip: Path, ticket: Ticket, full_list: Path | None, run_id: str) -> None:
    """A SIP given by path stays where it is; the review is of our copy."""
    staging = scratch.make(scratch.beside(home.held, run_id), home, "run")
    try:
        (staging / "sip").mkdir()
        if ticket.edit:
            _copy_additions(ticket.edit, staging / "sip" / sip.name)
        else:
            copy_package(sip, staging / "sip" / sip.name)
        keep_full_list(staging, full_list)
        save(staging, ticket)
        durable.move(staging, home.held / ticket.key)
    finally:
        scratch.remove(staging)


def _copy_additions(edit: Edit, target: Path) -> None:
    target.mkdir()
    for path, source in edit.add.items():
        (copy := target / names.raw(names.tidy(path))).parent.mkdir(parents=True, exist_ok=True)
        copy_package(Path(source), copy)
    for folder, _, _ in os.walk(target.parent):
        durable.sync(folder)


def discard(home: Home, folder: Path, run_id: str, is_kept: Callable[[Path], bool]) -> bool:
    """The one place where a SIP is deleted. By rename first, so that no half-deleted SIP is ever loaded.

    `is_kept` is asked again after the rename, which is the last moment at which a producer could reach it by name.
    """
    if (sip := sip_in(folder)) is None or not is_kept(sip):
        return False
    scratch.mark(folder, home, "run")
    durable.move(folder, doomed := scratch.beside(folder.parent, run_id))
    if not is_kept(doomed / "sip" / sip.name):
        durable.move(doomed, folder)
        return False
    scratch.remove(doomed)
    return True


def remove_if_empty(folder: Path) -> None:
    """A claim that died before the SIP was moved. The SIP is still in the inbox."""
    with suppress(OSError):
        (folder / "sip").rmdir()
    if not (folder / "sip").exists():
        with suppress(OSError):
            if _read(folder):
                (folder / "ticket.json").unlink()
            folder.rmdir()


def quarantine(home: Home, folder: Path, ticket: Ticket, result: IngestResult, stored_as: int | None) -> None:
    """`stored_as` is the version that the SIP had become before something was written into it."""
    result = evolve(result, external_id=result.external_id or ticket.external_id)
    stored = f"It has changed since it was stored as version {stored_as}." if stored_as else "Nothing of it was stored."
    lines = [
        f"{result.sip} was rejected on {now():%Y-%m-%d at %H:%M} UTC. {stored}",
        "It lies unchanged in the folder sip/ beside this report.",
        "",
        f"Id:     {result.external_id or 'unknown'}",
        f"Ingest: {result.ingest_id}",
        "",
        f"{count(result.problem_count, 'problem')} to mend before it is sent again:",
        *(f"- [{problem.code}] {problem}" for problem in result.problems),
    ]
    if result.outcome != "rejected":
        lines = [
            f"{result.sip} is stored as {result.external_id}, but for what could not be read.",
            "So it is kept, unchanged, in the folder sip/ beside this report.",
            "",
            *(f"- {one}" for one in result.warnings if one.code == Code.SIP_UNREADABLE),
        ]
    if ticket.decision and not ticket.decision.accepted:
        lines += ["", "It had been held for this:", *(f"- {reason}" for reason in ticket.reasons)]
    else:
        keep_full_list(folder, result.full_list)
    if full_list_in(folder):
        lines.append(f"These are the first. {full_lists.NAME} has all of them.")
    if ticket.effects.at:
        save(folder, ticket.without_effects())
    (folder / scratch.MARK).unlink(missing_ok=True)
    durable.write(folder / "report.txt", "".join(f"{line}\n" for line in lines).encode())
    durable.write(folder / "report.json", f"{json.dumps(result.as_dict(), indent=2)}\n".encode())
    name = re.sub(r"[^A-Za-z0-9.-]+", "_", result.sip)[:100]
    durable.move(folder, home.quarantine / f"{now():%Y%m%dT%H%M%SZ}_{name}_{result.ingest_id[:8]}")


def folders_of(home: Home, external_ids: set[str]) -> list[Path]:
    """Those that wait, are held or lie in quarantine with a SIP for one of these assets."""
    found = []
    for path in (
        *home.claimed.glob("*/ticket.json"),
        *home.held.glob("*/ticket.json"),
        *home.quarantine.glob("*/report.json"),
    ):
        with suppress(OSError, ValueError):
            found += [path.parent] if json.loads(path.read_bytes()).get("external_id") in external_ids else []
    return found
