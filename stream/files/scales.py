"""The scale that a file's ratings imply, and the values that may be no ratings at all."""

import polars as pl

from ..values import MAX_RATING, Scale
from .opening import Faults, RowError

ANY_RATING = Scale(-MAX_RATING, MAX_RATING)
USUAL_SCALES = tuple(
    Scale.of(bounds)
    for bounds in ((1, 5), (0.5, 5), (0, 1), (0, 5), (1, 10), (0, 10), (-1, 1), (-10, 10), (0, 100))
)
# With this many ratings, both ends of the scale have been used.
ENOUGH_RATINGS = 1_000
# A value that occurs this often is no typo.
DELIBERATE_USES = 5


def settle_scale(rows: pl.DataFrame, given: Scale | None, faults: Faults) -> Scale:
    """`rows` has the columns `rating` and `line`. Those outside the scale go to `faults`."""
    uses: dict[float, int] = dict(rows["rating"].value_counts().drop_nulls().sort("rating").rows())

    def lines_of(value: float) -> pl.Series:
        return rows["line"].filter(rows["rating"] == value)

    if given:
        outside = rows.filter(~pl.col("rating").is_between(*given))
        for line, value in outside.select("line", "rating").iter_rows():
            faults.add(
                [line],
                f"rating {value:g} is outside the scale {given}; correct it, start a new state "
                f'with a wider --scale, or pass --unrated {value:g} if it means "not rated"',
            )
        return given
    while (value := _suspect(uses)) is not None:
        low, high, count = min(uses), max(uses), uses.pop(value)
        cause = (
            f"rating {value:g} stands apart from the others, {min(uses):g} to {max(uses):g}; pass "
            f'--unrated {value:g} if it means "not rated", or --scale {low:g} {high:g} if it is one'
        )
        if count >= DELIBERATE_USES and count * ENOUGH_RATINGS >= len(rows):
            raise RowError(lines_of(value)[0], cause)
        faults.add(lines_of(value), cause)
    return _implied(uses)


def _suspect(uses: dict[float, int]) -> float | None:
    """A lowest or highest value that may be a typo, or a code for "not rated"."""
    if len(uses) < 3:
        return None
    lowest, second, *_ = values = list(uses)
    # Real scales have no hole at zero, and few people give the very worst rating.
    stands_out = lowest < 0 or uses[lowest] > 2 * uses[second] + DELIBERATE_USES
    if lowest <= 0 < second and stands_out:
        return lowest
    if (lowest, values[-1]) in USUAL_SCALES:
        return None
    for value, rest in ((lowest, values[1:]), (values[-1], values[:-1])):
        low, high = rest[0], rest[-1]
        usual, gap = _usual_scale(low, high), max(low - value, value - high)
        is_far = gap > 2 * max(high - low, 4)
        is_rare = uses[value] * ENOUGH_RATINGS < sum(uses.values())
        is_code = gap > 1 and uses[value] >= DELIBERATE_USES
        if not usual.low <= value <= usual.high and (
            is_far or ((is_rare or is_code) and (low, high) in USUAL_SCALES)
        ):
            return value
    return None


def _implied(uses: dict[float, int]) -> Scale:
    """The range of the ratings, or the usual scale around it where they are too few to tell."""
    values = list(uses or USUAL_SCALES[0])
    low, high = values[0], values[-1]
    if sum(uses.values()) >= ENOUGH_RATINGS and low <= 1 and low < high:
        return Scale(low, high)
    # Half stars start from a half.
    halves = {value % 1 for value in values} - {0} == {0.5}
    return _usual_scale(min(low, 0.5) if halves else low, high)


def _usual_scale(low: float, high: float) -> Scale:
    holding = (scale for scale in USUAL_SCALES if scale.low <= low and high <= scale.high)
    return next(holding, Scale(min(low, 0.0), max(high, 0.0)))
