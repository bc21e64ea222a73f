"""Every operation and read, by Python, the command line, the API and the desk. `timing/cases.py` lists them."""

import time
from contextlib import ExitStack

from benchmarks.rig import plainly
from benchmarks.timing.cases import SCENES
from benchmarks.timing.scenes import Scene
from benchmarks.timing.ways import WAYS, Read
from gumleaf import operations

_TOO_FAST = 2
"""How many times the growth of its job the time may grow."""
_NOISE = 0.03
clock = time.perf_counter


def every_operation(rig, scenes=SCENES, ways=WAYS):
    timed = {case.python for *_, cases in SCENES for case in cases}
    untimed = [one.__name__ for one in operations.every_operation() if one not in timed]
    assert not untimed, f"benchmarks/timing/cases.py has no case for {', '.join(untimed)}"
    for build, size, unit, cases in scenes:
        _heading(f"{size:,} {unit}, in ms", ways, 9)
        for case, times in zip(cases, _times(rig, build, size, cases, ways, reads=1), strict=True):
            print(f"{case.label:26}", *(f"{times[way] * 1000:9.0f}" if way in times else " " * 9 for way in ways))


def growth(rig, scenes=SCENES, ways=WAYS):
    """A read's time is the least of three. `!` marks a time that has grown over twice as much as its job."""
    flagged = []
    for build, size, unit, cases in scenes:
        usual, large = (_times(rig, build, one, cases, ways, reads=3) for one in (size, size * 10))
        _heading(f"{size:,} and {size * 10:,} {unit}: ms, ms and their ratio", ways, 20, "job")
        for case, before, after in zip(cases, usual, large, strict=True):
            job, cells = 10 if case.grows else 1, dict.fromkeys(ways, " " * 20)
            for way in before:
                is_flagged = after[way] > before[way] * job * _TOO_FAST + _NOISE
                figures = f"{before[way] * 1000:6.0f} {after[way] * 1000:6.0f} {after[way] / before[way]:5.1f}"
                cells[way] = figures + ("!" if is_flagged else " ")
                flagged += [f"{case.label} among {unit}, by {way}"] * is_flagged
            print(f"{case.label:26}", *cells.values(), f"{job:3}", flush=True)
    print("\nGrown faster than its job:", "; ".join(flagged) or "nothing")


def _heading(title, ways, width, *more):
    print(f"\n{title}\n{'':26}", *(f"{way:>{width}}" for way in ways), *more, flush=True)


def _times(rig, build, size, cases, ways, reads):
    """For each case, the seconds by each way that offers it."""
    with Scene(rig, build, size) as scene:
        if "command" in ways:  # So that no case pays for starting the standby.
            assert "not_found" in scene.site.cli("retrieve", "nothing", "--json").stdout
        found = [
            {
                way: min(_seconds(scene, case, way) for _ in range(reads if isinstance(case, Read) else 1))
                for way in ways
                if getattr(case, way)
            }
            for case in cases
        ]
    rig.clear()
    return found


def _seconds(scene, case, way):
    with ExitStack() as scene.after_the_case:
        n = next(scene.numbers)
        with plainly():
            known = scene.names | {"n": n} | (case.before(scene, n) or {})
        work, check = getattr(case, f"by_{way}")(scene, known)
        started = clock()
        answer = work()
        seconds = clock() - started
        try:
            check(answer)
        except AssertionError as error:
            error.add_note(f"In {case.label!r} by {way}")
            raise
    return seconds
