"""Files on their way in, which can be sent in pieces and go on after a break. Each has a folder in `claimed/`."""

import fcntl
import os
import re
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from pydantic import BaseModel
from zlib_ng import zlib_ng

from gumleaf.base import durable
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, UsageError, classify, refusal, rejection, unknown
from gumleaf.base.space import require_space
from gumleaf.base.text import printable, size
from gumleaf.catalogue import jobs
from gumleaf.model import names
from gumleaf.model.uploads import Upload
from gumleaf.repository import Repository

PREFIX = ".upload-"
ID = re.compile(r"[0-9a-f]{32}")
KEPT_SECONDS = 48 * 3600
"""After its last use."""
EXPORT, PACKAGES = "an export", "exported packages"
"""The names of the empty uploads beside which a sheet and packages are written."""
_MAX_OPEN = 50
"""For one person. They have as many exports besides, of which the oldest makes room for the next."""
_SAVE_EVERY = 64 << 20
_RESERVE = 256 << 20
"""An upload leaves this much of its disk to the catalogue and to others."""
_STATE = "upload.json"


class OutOfStep(UsageError):
    """The sender must ask how much has arrived."""


class State(BaseModel):
    person: str
    name: str
    length: int
    key: str = ""
    offset: int = 0
    crc32: int = 0
    job_id: str = ""
    """Of the last job that was given it."""

    @property
    def is_an_export(self) -> bool:
        return self.name in (EXPORT, PACKAGES) and not self.length


def folder_of(home: Home, upload_id: str) -> Path:
    return home.claimed / f"{PREFIX}{upload_id}"


def every_one(home: Home) -> Iterator[tuple[str, State | None]]:
    """The folder of a job's own making has no state."""
    for folder in home.claimed.glob(f"{PREFIX}*"):
        yield folder.name.removeprefix(PREFIX), _state_in(folder)


def remove(home: Home, upload_id: str) -> None:
    durable.remove(folder_of(home, upload_id))


def note_job(home: Home, upload_id: str, job_id: str) -> None:
    if state := _state_in(folder := folder_of(home, upload_id)):
        _save(folder, state.model_copy(update={"job_id": job_id}))


def require_a_name(name: str) -> None:
    if name in ("", ".", "..") or "/" in name or printable(name) != name or len(name.encode()) > names.MAX_NAME_BYTES:
        raise UsageError(f"A file needs a name of up to {names.MAX_NAME_BYTES} bytes, without a slash.")


def require_room(repository: Repository, total: int, to_come: int) -> None:
    if total > (most := repository.settings.limits.max_bytes):
        raise rejection(Code.TOO_MANY_BYTES, f"An upload may have {size(most)} (limits.max_bytes). Split it.")
    require_space(repository.home.claimed, to_come + _RESERVE)


class Uploads:
    """Those of one person. Another's is as unknown as one that never was."""

    def __init__(self, repository: Repository, person: str) -> None:
        self._repository, self._home, self._person = repository, repository.home, person

    def begin(self, name: str, length: int, key: str = "") -> Upload:
        """With the `key` of an earlier one of this name and length, it gives that."""
        require_a_name(name)
        own = {id: state for id, state in every_one(self._home) if state and state.person == self._person}
        for upload_id, state in own.items():
            if key and (state.key, state.name, state.length, state.job_id) == (key, name, length, ""):
                return self.one(upload_id)
        if length < 0:
            raise UsageError("The length cannot be negative.")
        new = State(person=self._person, name=name, length=length, key=key)
        alike = [upload_id for upload_id, state in own.items() if state.is_an_export == new.is_an_export]
        if len(alike) >= _MAX_OPEN and not (new.is_an_export and self._drop_the_oldest(alike)):
            raise refusal(Code.TOO_MANY_JOBS, f"You have {_MAX_OPEN} uploads open. Each is dropped after two days.")
        require_room(self._repository, length, length)
        folder = folder_of(self._home, upload_id := uuid.uuid4().hex)
        with _translated():
            (folder / "file").mkdir(parents=True)
            (folder / "file" / name).touch()
            durable.sync(folder / "file")
            _save(folder, new)
            durable.sync(self._home.claimed)
        return self.one(upload_id)

    def one(self, upload_id: str) -> Upload:
        folder, state = self._found(upload_id)
        said = state.model_dump(include={"name", "length", "offset", "crc32"})
        return Upload(upload_id=upload_id, path=folder / "file" / state.name, **said)

    def whole(self, upload_id: str) -> Upload:
        if (upload := self.one(upload_id)).offset < upload.length:
            raise UsageError(f"Only {size(upload.offset)} of {upload.name} have arrived. Send the rest first.")
        return upload

    def drop(self, upload_id: str) -> None:
        self._found(upload_id)
        if not self._idle([upload_id]):
            raise UsageError("A job that has not ended needs this upload. Wait for that, or cancel it.")
        remove(self._home, upload_id)

    def _drop_the_oldest(self, upload_ids: list[str]) -> bool:
        if idle := self._idle(upload_ids):
            remove(self._home, min(idle, key=partial(_last_used, self._home)))
        return bool(idle)

    def _idle(self, upload_ids: list[str]) -> list[str]:
        with self._repository.catalogue.reading() as connection:
            inputs = [job.input or "" for job in jobs.open_ones(connection)]
        return [one for one in upload_ids if not any(PREFIX + one in text for text in inputs)]

    def append(self, upload_id: str, offset: int, chunks: Iterable[bytes]) -> Upload:
        """What has arrived before a break is kept. A later call takes over from one whose connection hangs."""
        upload, folder = self.one(upload_id), folder_of(self._home, upload_id)
        with _translated(), upload.path.open("r+b", buffering=0) as file:
            writer = _Writer(folder, file.fileno())
            with writer.locked():
                state = self._found(upload_id)[1]
                if offset != state.offset:
                    raise OutOfStep(f"This upload has {state.offset:,} bytes, and not {offset:,}. Go on from there.")
                writer.take_over(state)
            try:
                for chunk in chunks:
                    if writer.write(chunk) >= _SAVE_EVERY:
                        writer.save()
                        require_room(self._repository, 0, 0)
            finally:
                writer.save()
        return self.one(upload_id)

    def _found(self, upload_id: str) -> tuple[Path, State]:
        state = _state_in(folder := folder_of(self._home, upload_id)) if ID.fullmatch(upload_id) else None
        if state is None or state.person != self._person or not (folder / "file" / state.name).exists():
            raise unknown("There is no such upload. One that is not used for two days is dropped.")
        return folder, state


class _Writer:
    _state: State

    def __init__(self, folder: Path, descriptor: int) -> None:
        self._folder, self._descriptor, self._mark = folder, descriptor, uuid.uuid4().hex
        self._unsaved = 0

    @contextmanager
    def locked(self) -> Iterator[None]:
        fcntl.flock(self._descriptor, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)

    def take_over(self, state: State) -> None:
        """Bytes beyond the offset were never known to be durable."""
        (self._folder / "writer").write_text(self._mark)
        if state.offset < state.length:
            os.ftruncate(self._descriptor, state.offset)
        self._state = state

    def write(self, chunk: bytes) -> int:
        """Returns how many bytes are not yet saved."""
        state = self._state
        if state.offset + len(chunk) > state.length:
            raise UsageError(f"This is more than the {state.length:,} bytes that the upload was to have.")
        with self._as_its_writer():
            written = 0
            while written < len(chunk):
                written += os.pwrite(self._descriptor, memoryview(chunk)[written:], state.offset + written)
        state.offset, state.crc32 = state.offset + len(chunk), zlib_ng.crc32(chunk, state.crc32)
        self._unsaved += len(chunk)
        return self._unsaved

    def save(self) -> None:
        if self._unsaved:
            os.fsync(self._descriptor)
            with self._as_its_writer():
                _save(self._folder, self._state)
            self._unsaved = 0

    @contextmanager
    def _as_its_writer(self) -> Iterator[None]:
        with self.locked():
            if (self._folder / "writer").read_text() != self._mark:
                raise OutOfStep("Another connection has taken over this upload.")
            yield


def is_old(home: Home, upload_id: str) -> bool:
    return _last_used(home, upload_id) < time.time() - KEPT_SECONDS


def _last_used(home: Home, upload_id: str) -> float:
    with suppress(FileNotFoundError):
        return folder_of(home, upload_id).stat().st_mtime
    return time.time()


def _state_in(folder: Path) -> State | None:
    with suppress(FileNotFoundError, NotADirectoryError, ValueError):
        return State.model_validate_json((folder / _STATE).read_bytes())
    return None


def _save(folder: Path, state: State) -> None:
    durable.write(folder / _STATE, state.model_dump_json().encode())


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise classify(error) from error
