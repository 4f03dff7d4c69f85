"""Weights for names, and boosted trees, as `benchmarks/quality/train_content.py` trains them."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, reduce
from importlib.resources import files
from itertools import accumulate, repeat
from operator import and_, getitem, or_

import msgspec

#: A leaf's value is a whole number of these, in log-odds.
STEP = 1 / 32


class Leaf(msgspec.Struct, array_like=True):
    """A leaf's value, and the way to it: features that are `above` a cut, or `up_to` one."""

    value: int
    above: list[tuple[str, float]]
    up_to: list[tuple[str, float]]


class Weights(msgspec.Struct):
    """Log-odds that a block is content: by the names of its elements, and by its shape."""

    names: dict[str, float]
    shapes: list[float]
    linked: float


class Model(msgspec.Struct):
    weights: Weights
    bias: float
    leaves: list[Leaf]


class Features:
    """Finds the leaves that the values of some features allow, as the bits of an integer.

    Walking trees is slow in Python. With a bit for each leaf of every tree, a feature's value rules
    out leaves by one look-up, and what all features allow is exactly one leaf of each tree. What a
    page or a box rules out is worked out once for all of its blocks.
    """

    def __init__(self, leaves: Sequence[Leaf], names: Sequence[str]) -> None:
        above: dict[str, dict[float, int]] = {name: {} for name in names}
        up_to: dict[str, dict[float, int]] = {name: {} for name in names}
        for number, leaf in enumerate(leaves):
            for tests, needed_by in ((leaf.above, above), (leaf.up_to, up_to)):
                for name, cut in tests:
                    if name in needed_by:
                        needed_by[name][cut] = needed_by[name].get(cut, 0) | 1 << number
        self._every = (1 << len(leaves)) - 1
        self._cuts = [sorted({*above[name], *up_to[name]}) for name in names]
        self._allowed = [
            self._between(cuts, above[name], up_to[name])
            for name, cuts in zip(names, self._cuts, strict=True)
        ]

    def _between(
        self, cuts: list[float], above: dict[float, int], up_to: dict[float, int]
    ) -> list[int]:
        """The leaves allowed in each stretch between cuts."""
        passed = accumulate((up_to.get(cut, 0) for cut in cuts), or_, initial=0)
        unmet = [*accumulate((above.get(cut, 0) for cut in reversed(cuts)), or_, initial=0)]
        return [self._every & ~(a | b) for a, b in zip(passed, reversed(unmet), strict=True)]

    def allow(self, values: Iterable[float], leaves: int = -1) -> int:
        """Those of `leaves` that these values allow."""
        allowed = map(getitem, self._allowed, map(bisect_left, self._cuts, values))
        return reduce(and_, allowed, leaves)

    def allow_each(
        self, columns: Iterable[Iterable[float]], leaves: Iterable[int]
    ) -> Iterable[int]:
        """The same for many rows, given as a column for each feature."""
        for column, cuts, allowed in zip(columns, self._cuts, self._allowed, strict=True):
            stretches = map(bisect_left, repeat(cuts), column)
            leaves = map(and_, leaves, map(getitem, repeat(allowed), stretches))
        return leaves


class Totals:
    """Adds up the values of leaves, a binary digit of all of them at a time."""

    def __init__(self, leaves: Sequence[Leaf], bias: float) -> None:
        self._bias = bias
        digits = max(leaf.value for leaf in leaves).bit_length()
        self._digits = [
            sum(1 << number for number, leaf in enumerate(leaves) if leaf.value >> digit & 1)
            for digit in reversed(range(digits))
        ]

    def of(self, each: Iterable[int]) -> Iterator[float]:
        """The total of each set of leaves, in log-odds."""
        for leaves in each:
            total = 0
            for digit in self._digits:
                total += total + (leaves & digit).bit_count()
            yield self._bias + total * STEP


@cache
def trained() -> Model:
    return msgspec.json.decode(
        files("acrawl.content.main").joinpath("model.json").read_bytes(), type=Model
    )
