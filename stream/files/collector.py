"""Joins the blocks that readers yield into one source, and settles its scale."""

from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..events import Event, Rating
from ..source import Source
from ..table import IdColumn, RatingTable
from ..values import MAX_RATING, Scale
from .opening import RowError

ANY_RATING = Scale(-MAX_RATING, MAX_RATING)
USUAL_SCALES = tuple(
    Scale.of(bounds)
    for bounds in ((1, 5), (0.5, 5), (0, 1), (0, 5), (1, 10), (0, 10), (-1, 1), (-10, 10), (0, 100))
)
# With this many ratings, both ends of the scale have been used.
ENOUGH_RATINGS = 1_000


@dataclass(frozen=True)
class Block:
    ratings: RatingTable
    lines: NDArray[Any]
    """The line of each rating."""
    others: list[tuple[int, Event]] = field(default_factory=list)

    @classmethod
    def of(cls, events: Sequence[Event], lines: Sequence[int] | NDArray[Any]) -> Self:
        ratings: list[Rating] = []
        rating_lines: list[int] = []
        others: list[tuple[int, Event]] = []
        for event, line in zip(events, lines, strict=True):
            if isinstance(event, Rating):
                ratings.append(event)
                rating_lines.append(line)
            else:
                others.append((len(ratings), event))
        return cls(table_of(ratings), np.array(rating_lines), others)


def table_of(rows: Sequence[Any]) -> RatingTable:
    """From objects with the fields of a rating."""
    times = [np.nan if row.timestamp is None else row.timestamp for row in rows]
    users, items = [row.user for row in rows], [row.item for row in rows]
    return RatingTable.of(users, items, [row.rating for row in rows], times, ANY_RATING)


class _Ids:
    def __init__(self) -> None:
        self._codes = array("i")
        self._code_of: dict[str, int] = {}

    def extend(self, ids: IdColumn) -> None:
        code_of = self._code_of
        codes = np.array([code_of.setdefault(name, len(code_of)) for name in ids.names], np.int32)
        self._codes.frombytes(codes[ids.codes].tobytes())

    def column(self) -> IdColumn:
        return IdColumn(np.frombuffer(self._codes, np.int32), list(self._code_of))


class Collector:
    """Columns grow in place, so that reading needs little more memory than its result."""

    def __init__(self, scale: Scale | None) -> None:
        self._scale = scale
        self._users, self._items = _Ids(), _Ids()
        self._ratings, self._timestamps = array("d"), array("d")
        self._others: list[tuple[int, Event]] = []
        self._uses: Counter[float] = Counter()
        self._first_line: dict[float, int] = {}

    def __len__(self) -> int:
        return len(self._ratings) + len(self._others)

    def add(self, block: Block) -> None:
        table = block.ratings
        values, firsts, counts = np.unique(table.ratings, return_index=True, return_counts=True)
        for at in np.argsort(firsts):
            value, line = float(values[at]), int(block.lines[firsts[at]])
            if self._scale and not self._scale.low <= value <= self._scale.high:
                raise RowError(
                    line,
                    f"rating {value:g} is outside the scale {self._scale}; "
                    "correct it, or start a new state with a wider --scale",
                )
            self._uses[value] += int(counts[at])
            self._first_line.setdefault(value, line)
        self._others += [(len(self._ratings) + before, event) for before, event in block.others]
        self._users.extend(table.users)
        self._items.extend(table.items)
        self._ratings.frombytes(table.ratings.tobytes())
        self._timestamps.frombytes(table.timestamps.tobytes())

    def source(self, name: str) -> Source:
        if not self:
            raise ValueError("there are no ratings or other events in it")
        numbers = np.frombuffer(self._ratings), np.frombuffer(self._timestamps)
        table = RatingTable(self._users.column(), self._items.column(), *numbers)
        return Source(name, table, self._scale or self._implied_scale(), self._others)

    def _implied_scale(self) -> Scale:
        """The range of the ratings, or the usual scale around it where they are too few to tell."""
        values = sorted(self._uses) or list(USUAL_SCALES[0])
        low, high = values[0], values[-1]
        if (low, high) not in USUAL_SCALES:
            self._refuse_stray(low, values[1:])
            self._refuse_stray(high, values[:-1])
        if self._uses.total() >= ENOUGH_RATINGS and low <= 1 and low < high:
            return Scale(low, high)
        # Half stars start from a half.
        halves = {value % 1 for value in values} - {0} == {0.5}
        lowest = min(low, 0.5) if halves else low
        return _usual_scale(lowest, high)

    def _refuse_stray(self, value: float, rest: list[float]) -> None:
        """A typo or a code for "no answer" must not stretch the scale unnoticed."""
        if len(rest) < 2:
            return
        low, high = rest[0], rest[-1]
        usual = _usual_scale(low, high)
        if usual.low <= value <= usual.high:
            return
        far = max(low - value, value - high) > 2 * max(high - low, 4)
        rare = self._uses[value] * ENOUGH_RATINGS < self._uses.total()
        if far or (rare and (low, high) in USUAL_SCALES):
            raise RowError(
                self._first_line[value],
                f"rating {value:g} is outside the range of all the others, {low:g} to {high:g}; "
                f"correct it, or pass --scale {min(low, value):g} {max(high, value):g}",
            )


def _usual_scale(low: float, high: float) -> Scale:
    holding = (scale for scale in USUAL_SCALES if scale.low <= low and high <= scale.high)
    return next(holding, Scale(min(low, 0.0), max(high, 0.0)))
