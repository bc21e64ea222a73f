"""The file that a job brings along. It lies in `claimed/` until the job has ended."""

import time
from collections.abc import Iterable
from pathlib import Path

from gumleaf.base import durable
from gumleaf.base.home import Home
from gumleaf.catalogue import jobs
from gumleaf.ingest.inbox import deposits
from gumleaf.repository import Repository

_PREFIX = ".upload-"
_SECONDS_TO_HAND_IN_ITS_JOB = 3600


def receive(repository: Repository, job_id: str, chunks: Iterable[bytes], length: int | None) -> Path:
    with repository.scratch_folder(beside=repository.home.claimed) as staging:
        deposits.write_upload(repository, staging / "upload", chunks, length)
        durable.move(staging / "upload", place := _place(repository.home, job_id))
    return place


def remove(home: Home, job_id: str) -> None:
    _place(home, job_id).unlink(missing_ok=True)


def remove_leftovers(repository: Repository) -> None:
    for place in repository.home.claimed.glob(f"{_PREFIX}*"):
        with repository.catalogue.reading() as connection:
            job = jobs.find(connection, place.name.removeprefix(_PREFIX))
        if job.has_ended if job else place.lstat().st_mtime < time.time() - _SECONDS_TO_HAND_IN_ITS_JOB:
            place.unlink(missing_ok=True)


def _place(home: Home, job_id: str) -> Path:
    return home.claimed / f"{_PREFIX}{job_id}"
