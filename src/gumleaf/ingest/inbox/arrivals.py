"""The order in which SIPs arrived, and when it cannot be known.

The order is that of the change times. But a restore, or one `mv` of many files, sets those in whatever order it
happens to work.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from attrs import frozen

_TOGETHER_NS = 10**9


@frozen(order=True)
class Arrival:
    at_ns: int
    dated_ns: int
    name: str


def groups(arrivals: Sequence[Arrival], restored_until: int) -> Iterator[tuple[list[Arrival], bool]]:
    """The sorted arrivals in runs of those that came together, each with whether its order is in doubt."""
    if restored := [arrival for arrival in arrivals if arrival.at_ns <= restored_until]:
        yield restored, True
    run: list[Arrival] = []
    for arrival in arrivals[len(restored) :]:
        if run and arrival.at_ns - run[-1].at_ns >= _TOGETHER_NS:
            yield run, _goes_against_the_dates(run)
            run = []
        run.append(arrival)
    if run:
        yield run, _goes_against_the_dates(run)


def is_in_doubt(arrivals: Sequence[Arrival], restored_until: int) -> bool:
    """For the sorted arrivals of one asset."""
    return any(in_doubt and len(group) > 1 for group, in_doubt in groups(arrivals, restored_until))


def _goes_against_the_dates(run: Sequence[Arrival]) -> bool:
    return any(earlier.dated_ns > later.dated_ns for earlier, later in pairwise(run))
