"""The files that a job brings along or makes for itself, and when they go."""

import re
from collections.abc import Iterable
from pathlib import Path

from gumleaf.base import durable
from gumleaf.base.home import Home
from gumleaf.catalogue import jobs
from gumleaf.catalogue.jobs import JobRow
from gumleaf.ingest import uploading
from gumleaf.ingest.inbox import deposits
from gumleaf.jobs import records
from gumleaf.operations import Edit
from gumleaf.repository import Repository


def receive(repository: Repository, job_id: str, chunks: Iterable[bytes], length: int | None) -> Path:
    with repository.scratch_folder(beside=repository.home.claimed) as staging:
        (staging / "own").mkdir()
        deposits.write_upload(repository, staging / "own/upload", chunks, length)
        durable.move(staging / "own", folder := uploading.folder_of(repository.home, job_id))
    return folder / "upload"


def hand_to(home: Home, job: JobRow) -> None:
    for upload_id in _named_by(job):
        uploading.note_job(home, upload_id, job.job_id)


def let_go(home: Home, job: JobRow) -> None:
    """Once it has ended. Those of a dry run, and of a delivery that is not all stored, stay for the next run."""
    uploading.remove(home, job.job_id)
    for upload_id in _named_by(job) if _has_used_them_up(job) else ():
        uploading.remove(home, upload_id)


def remove_leftovers(repository: Repository) -> None:
    home = repository.home
    if not (found := list(uploading.every_one(home))):
        return
    with repository.catalogue.reading() as connection:
        in_use = {one for job in jobs.open_ones(connection) for one in (job.job_id, *_named_by(job))}
        their_jobs = [jobs.find(connection, state.job_id if state else upload_id) for upload_id, state in found]
    for (upload_id, state), job in zip(found, their_jobs, strict=True):
        is_spent = job is not None and (state is None or _has_used_them_up(job))
        if upload_id not in in_use and (is_spent or uploading.is_old(home, upload_id)):
            uploading.remove(home, upload_id)


def remove_sheets(home: Home) -> None:
    """Those that were exported. After a deletion, any may describe what has gone."""
    for upload_id, state in list(uploading.every_one(home)):
        if state and (state.name, state.length) == (uploading.EXPORT, 0):
            uploading.remove(home, upload_id)


def _named_by(job: JobRow) -> list[str]:
    return re.findall(f"{re.escape(uploading.PREFIX)}({uploading.ID.pattern})", job.input or "")


def _has_used_them_up(job: JobRow) -> bool:
    """Or a deletion has erased it. An export's file is there to be fetched, and so has no dry run."""
    if not job.input:
        return job.input is None
    order = records.order_of(job)
    return not getattr(order, "dry_run", True) and (job.outcome == "done" or isinstance(order, Edit))
