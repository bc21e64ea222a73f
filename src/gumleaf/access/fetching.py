"""A DIP that waits in the download area. Whether it may be had is decided again when it is fetched."""

from dataclasses import replace
from pathlib import Path

from attrs import evolve

from gumleaf.access.gate import Gate
from gumleaf.auditlog import log_entries
from gumleaf.base.problems import Code, ContentError, Gone, Problem, unknown
from gumleaf.model.results import RetrieveResult, refused_as
from gumleaf.operations import Retrieve
from gumleaf.policy import Principal
from gumleaf.preservation import downloads
from gumleaf.repository import Repository

_GONE = Problem(Code.WITHDRAWN, "", "This download has expired, or is no longer what you may have. Ask for it again.")


def admitted(repository: Repository, who: Principal, order: Retrieve, made: RetrieveResult) -> Path:
    """The log has had its entry since the DIP was made, so only a refusal is added."""
    if made.path is None or order.to:
        raise unknown("This retrieval has nothing to download.")
    try:
        gate = Gate(repository, who, replace(order, version=made.version, revision=made.revision))
        if not gate.is_for_them or gate.decide().label != downloads.extent_of(made.path):
            raise Gone([_GONE])
    except ContentError as error:
        refusal = evolve(made, outcome=refused_as(error), problems=list(error.problems), actor=who.name)
        log_entries.record_retrieval(repository, refusal, order.id)
        raise
    return made.path
