"""How safe the holdings are. `status`, `doctor` and the report all say it in these words."""

import math
from collections.abc import Iterator
from datetime import datetime

from attrs import frozen

from gumleaf.base.clock import now
from gumleaf.base.text import count, size
from gumleaf.catalogue import cold_files, damage, lag, totals
from gumleaf.catalogue.scope import Condition
from gumleaf.model.results import Lag, Value
from gumleaf.preservation import late_notes
from gumleaf.repository import Repository


@frozen
class Cold(Value):
    """The files in the locations of storage.cold."""

    files: int
    bytes: int
    files_read: int
    """That have been read back since they went cold. The others are known by the server's word."""
    bytes_read: int
    over_budget: int
    """Files that no month's sample has room for."""

    def __str__(self) -> str:
        said = f"Cold: {count(self.files, 'file')} with {size(self.bytes)}, of which {self.files_read:,} with "
        said += f"{size(self.bytes_read)} have been read back there. The others are known by the server's word."
        too_large = f" Too large for audit.cold_bytes_per_month, and so never read: {count(self.over_budget, 'file')}."
        return said + too_large * bool(self.over_budget)


@frozen(kw_only=True)
class Safety(Value):
    copies: int
    lacking_copies: int
    """Assets that are not known to be good, or cold, in every location that should have them by now."""
    lagging: list[Lag]
    found_ahead: datetime | None
    """When a late location was found to have more than the catalogue knew. It stands until a rebuild."""
    beyond_mending: int
    """Assets with a file that no copy or parity has whole."""
    with_cold_copies: int
    cold: Cold | None
    with_parity: int
    without_parity: int
    oldest_check: datetime | None
    """The longest ago that an asset was last read whole, by an audit or as it was stored."""
    days_per_round: int | None
    """For daily audits to get round all assets, at most, going by the last one. None before the first."""
    days_allowed: int

    def verdicts(self) -> Iterator[tuple[bool, str]]:
        """Whether each aspect is as it should be, and a sentence on it."""
        if self.found_ahead:
            said = f"On {self.found_ahead:%Y-%m-%d} a late location was ahead of the catalogue, as after a restore."
            yield False, f"{said} Run `gumleaf recover`."
        if self.beyond_mending:
            advice = "Restore a backup, or send the package again, and then audit."
            yield False, f"Files are beyond mending in {count(self.beyond_mending, 'asset')}. {advice}"
        if self.copies == 1:
            yield False, "There is one copy. Parity mends flaws, but is no second copy: add one to storage.locations."
        elif self.lacking_copies > self.beyond_mending:
            lacking = count(self.lacking_copies - self.beyond_mending, "asset")
            advice = "An audit finds out. Run `gumleaf audit --all`."
            yield False, f"Not known to be good in all {self.copies} locations: {lacking}. {advice}"
        elif not (self.beyond_mending or self.lagging):
            yield True, f"Every asset has {self.copies} copies."
        yield from ((False, f"The late location {one}") for one in self.lagging)
        if self.cold:
            yield not self.cold.over_budget, str(self.cold)
        elif self.with_cold_copies:
            yield False, f"A copy in cold storage, which no audit can read: {count(self.with_cold_copies, 'asset')}."
        if self.oldest_check is None:
            return
        if self.without_parity:
            yield (
                False,
                f"No parity yet for {count(self.without_parity, 'asset')}. The audit adds it, if storage.parity is on.",
            )
        else:
            yield True, "Every asset has parity."
        is_in_time = (now() - self.oldest_check).days <= self.days_allowed
        advice = "" if is_in_time else f" That is over {count(self.days_allowed, 'day')} ago: see that the audit runs."
        yield is_in_time, f"The oldest check is of {self.oldest_check:%Y-%m-%d}.{advice}"
        if self.days_per_round is not None:
            is_enough = self.days_per_round <= self.days_allowed
            advice = "" if is_enough else f" For {self.days_allowed:,}, raise audit.max_seconds or audit.max_bytes."
            yield (
                is_enough,
                f"The audit's budget gets round the archive within {count(self.days_per_round, 'day')}.{advice}",
            )


def lags(repository: Repository, *only: Condition) -> list[Lag]:
    """Whoever sees only a part of the archive learns no location's name."""
    late = [(number, name) for number, name in enumerate(repository.location_names, 1) if name in repository.late_names]
    with repository.catalogue.reading() as connection:
        found = [Lag(f"(copy {number})" if only else name, *lag.of(connection, name, *only)) for number, name in late]
    return [one for one in found if one.assets]


def safety(repository: Repository, *only: Condition) -> Safety:
    catalogue, settings, late = repository.catalogue, repository.settings, repository.late_names
    copies, budget = len(settings.storage.locations), settings.audit.cold_bytes_per_month
    with catalogue.reading() as connection:
        assets, with_parity, oldest_check, stored_bytes = totals.protection(connection, *only)
        lacking_copies = totals.with_fewer_copies(connection, set(repository.location_names) - late, late, *only)
        cold = Cold(*cold_files.totals(connection, names, budget, *only)) if (names := repository.cold_names) else None
        beyond_mending, _ = damage.beyond_mending(connection, *only)
        all_assets, _, _, all_bytes = totals.protection(connection) if only else (assets, 0, None, stored_bytes)
        with_cold_copies = totals.with_cold_copies(connection, *only)
    days = 1 if (pace := totals.audit_pace(catalogue)) else None
    if pace and pace != "all":
        audited, read = pace
        days = max(math.ceil(max(all_assets / audited, all_bytes * copies / max(read, 1))), 1)
    return Safety(
        copies=copies,
        lacking_copies=lacking_copies,
        beyond_mending=beyond_mending,
        lagging=lags(repository, *only),
        found_ahead=late_notes.found_ahead(repository),
        with_cold_copies=with_cold_copies,
        cold=cold,
        with_parity=with_parity,
        without_parity=assets - with_parity,
        oldest_check=oldest_check,
        days_per_round=days,
        days_allowed=settings.audit.within_days,
    )
