"""Compares what a person has typed with what is stored, to find out what they have changed."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise, product

_TOKEN = re.compile(r"(\w+|\S)\s*")
_COMPARED = 300
_MAX_COMPARISONS = 2500


def resembles(old: str, new: str) -> bool:
    """Whether `new` is a correction of `old`, rather than something else in its place."""
    return _likeness(old, new) >= 0.6


def _likeness(old: str, new: str) -> float:
    fewer, more = sorted((sorted(re.findall(r"\w+", one[:_COMPARED].casefold())) for one in (old, new)), key=len)
    ratio = SequenceMatcher(None, " ".join(fewer), " ".join(more), autojunk=False).ratio()
    return max(ratio, 0.6) if fewer and set(fewer) <= set(more) else ratio


def successors(old: Sequence[str], new: Sequence[str]) -> dict[str, str]:
    """For each old value that does not go, the new one: itself, its correction, or the one that has its place."""
    common = set(old) & set(new)
    found = {value: value for value in common}
    gone, come = _gaps(old, common), _gaps(new, common)
    pairs = list(product(gone, come)) if len(gone) * len(come) <= _MAX_COMPARISONS else []
    for was, now_is in sorted((pair for pair in pairs if resembles(*pair)), key=lambda pair: -_likeness(*pair)):
        if was in gone and now_is in come:
            found[was] = now_is
            del gone[was], come[now_is]
    waiting: dict[str, list[str]] = {}
    for value, gap in reversed(come.items()):
        waiting.setdefault(gap, []).append(value)
    return found | {value: waiting[gap].pop() for value, gap in gone.items() if waiting.get(gap)}


def _gaps(values: Sequence[str], common: set[str]) -> dict[str, str]:
    """The values that are not common, each with the last common one before it."""
    gaps, last = {}, ""
    for value in values:
        if value in common:
            last = value
        else:
            gaps[value] = last
    return gaps


def divided(pieces: Sequence[str], depths: Sequence[int], old: str, new: str) -> list[str]:
    """Divides `new` as `old` is divided into these pieces. What joins two pieces, such as a comma, is in neither.

    A piece may become empty. Words that are put between two pieces join the one that lies less deep in markup.
    """
    starts, joints, end = [], [], 0
    for piece in pieces:
        if len(pieces) == 1 or (start := old.find(piece, end)) < 0:
            return [new, *[""] * (len(pieces) - 1)]
        starts.append(start)
        joints.append(old[end:start])
        end = start + len(piece)
    offsets, cuts = _Offsets(old, new), [0]
    for at in range(1, len(pieces)):
        takes_insertions = bool(joints[at].strip()) or depths[at] < depths[at - 1]
        cuts.append(max(cuts[-1], offsets.of(starts[at], before_insertions=takes_insertions)))
    texts = [new[start:end] for start, end in pairwise([*cuts, len(new)])]
    last = None
    for at in (at for at, text in enumerate(texts) if text):
        if last is None:
            last = at
        elif before := _without_joint(texts[last], joints[at]):
            texts[last], last = before, at
        else:  # What joined the two is gone, so they are one piece now.
            texts[last], texts[at] = texts[last] + texts[at], ""
    return texts


def _without_joint(text: str, joint: str) -> str:
    """Empty if the text does not end in it. Any white space will do for a space."""
    if joint.isspace():
        return text.rstrip() if text[-1].isspace() else ""
    rest = text.removesuffix(joint)
    return rest if not joint or rest == rest.rstrip() != text else ""


class _Offsets:
    """Where a place in the old text lies in the new one."""

    def __init__(self, old: str, new: str) -> None:
        olds, news = list(_TOKEN.finditer(old)), list(_TOKEN.finditer(new))
        self._old = [token.start() for token in olds]
        self._new = [*(token.start() for token in news), len(new)]
        self._blocks = SequenceMatcher(None, [token[1] for token in olds], [token[1] for token in news]).get_opcodes()

    def of(self, offset: int, *, before_insertions: bool) -> int:
        token = bisect_right(self._old, offset) - 1
        within = offset - self._old[token]
        for kind, start, end, new_start, new_end in self._blocks:
            is_at_the_start = token == start and not within
            if is_at_the_start and (kind != "insert" or before_insertions):
                return self._new[new_start]
            if start <= token < end:
                return self._new[new_start + token - start] + within if kind == "equal" else self._new[new_end]
        return self._new[-1]
