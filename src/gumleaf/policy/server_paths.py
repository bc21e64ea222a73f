"""Where things lie on the server is for staff. Others learn the cause of a fault without its place."""

import copy
from collections.abc import Iterable
from typing import Any, TypeVar, cast

import attrs
from attrs import evolve

from gumleaf.base.problems import GumleafError, Problem
from gumleaf.catalogue.details import AssetDetail
from gumleaf.model.deletions import DeletionResult
from gumleaf.model.results import FlowResult, IngestResult, Table
from gumleaf.policy import Principal, is_staff
from gumleaf.repository import Repository

R = TypeVar("R", bound=FlowResult)


class ServerPaths:
    def __init__(self, repository: Repository, who: Principal) -> None:
        words = {name: f"(copy {number})" for number, name in enumerate(repository.location_names, 1)}
        words[str(repository.home.path)] = "(home)"
        longest_first = sorted(words.items(), key=lambda pair: -len(pair[0]))
        self._words = [] if is_staff(who) else longest_first

    def hidden_in(self, text: str) -> str:
        for place, word in self._words:
            text = text.replace(place, word)
        return text

    def hide_in(self, error: GumleafError) -> None:
        if self._words:
            GumleafError.__init__(error, self._hidden(error.all_problems))

    def _hidden(self, problems: Iterable[Problem]) -> list[Problem]:
        return [Problem(one.code, self.hidden_in(one.path), self.hidden_in(one.message)) for one in problems]

    def hidden_in_result(self, result: R) -> R:
        steps = [evolve(step, message=self.hidden_in(step.message)) for step in result.steps]
        if isinstance(result, IngestResult):
            lagging = [evolve(one, location=self.hidden_in(one.location)) for one in result.lagging]
            result = cast(R, evolve(result, lagging=lagging))
        return evolve(
            result, steps=steps, problems=self._hidden(result.problems), warnings=self._hidden(result.warnings)
        )

    def hidden_in_asset(self, asset: AssetDetail) -> AssetDetail:
        if not self._words:
            return asset
        copies = Table(evolve(one, location=self.hidden_in(one.location)) for one in asset.copies)
        events = Table(evolve(one, detail=self.hidden_in(one.detail)) for one in asset.events)
        return evolve(asset, copies=copies, events=events)

    def hidden_in_deletion(self, result: DeletionResult) -> DeletionResult:
        erased, pending, beyond = (
            [*map(self.hidden_in, one)] for one in (result.erased, result.pending, result.out_of_reach)
        )
        return evolve(
            result, erased=erased, pending=pending, out_of_reach=beyond, problems=self._hidden(result.problems)
        )

    def hidden_in_any(self, value: Any) -> Any:
        """In every text of a result, however deep. A `Path` stays, since a file is fetched by it."""
        if not self._words:
            return value
        if type(value) is str:
            return self.hidden_in(value)
        if isinstance(value, dict):
            return {self.hidden_in_any(key): self.hidden_in_any(one) for key, one in value.items()}
        if isinstance(value, list):
            (rows := copy.copy(value))[:] = map(self.hidden_in_any, value)
            return rows
        if attrs.has(type(value)):
            parts = attrs.asdict(value, recurse=False)
            return evolve(value, **{name: self.hidden_in_any(one) for name, one in parts.items()})
        return value
