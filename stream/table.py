"""Many events as columns: the form in which files, Kafka polls and batch calls carry them."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import count, repeat
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from .events import (
    ALL_TYPES,
    DEFAULT_ACTION,
    MAX_COUNT,
    Event,
    Interaction,
    Rating,
    parse_events,
    to_action,
    to_repeats,
)
from .extras import EXTRAS, RATING_EXTRAS, to_extra
from .tabular import SHOWN_ROWS, as_html, as_text
from .values import (
    EARLIEST_TIME,
    INEXACT_FROM,
    MAX_AHEAD,
    MAX_ID_LENGTH,
    TIME_UNITS,
    Scale,
    shown,
    to_id,
    to_time,
)

Floats = NDArray[np.float64]
Rows = slice | NDArray[Any]
Extras = Mapping[str, Any]
"""Further fields by name: flags, numbers or an `IdColumn`. A row with none has False, 0 or ""."""


@dataclass(frozen=True)
class IdColumn:
    """Checked ids, dictionary-coded: row k holds `names[codes[k]]`. Names are distinct."""

    codes: NDArray[np.int32]
    names: Sequence[str]

    @classmethod
    def of(cls, ids: Any, name: str = "id") -> "IdColumn":
        """From a list, an array or a dataframe column."""
        if isinstance(ids, IdColumn):
            return ids
        column = _as_column(ids, name)
        if isinstance(column, np.ndarray) and column.dtype.kind in "iu":
            return cls._of_integers(column)
        if isinstance(column, np.ndarray) and column.dtype.kind == "f":
            # As a Python float, a float32 would no longer show that it has lost digits.
            exact = (np.abs(column) < INEXACT_FROM.get(column.itemsize, 0)) & (
                column == np.rint(column)
            )
            if exact.all():
                return cls._of_integers(column.astype(np.int64))
            column = list(column)
        return cls._of_values(column.tolist() if isinstance(column, np.ndarray) else column, name)

    @classmethod
    def _of_values(cls, values: list[Any], name: str) -> Self:
        """Each value is looked up once, and only the distinct ones are checked."""
        code_of: defaultdict[Any, int] = defaultdict(count().__next__)
        with suppress(TypeError, ValueError):
            codes = np.fromiter(map(code_of.__getitem__, values), np.int32, len(values))
            distinct = list(code_of)
            if _are_plain_ids(distinct):
                return cls(codes, distinct)
            # True equals 1, so a value of another type may hide behind a number.
            if set(map(type, values)) <= {str, int}:
                return cls.merging([to_id(value) for value in distinct])[codes]
        return cls.merging(_each(values, lambda value: to_id(value, name)))

    @classmethod
    def merging(cls, ids: list[str]) -> Self:
        """From texts that need no check."""
        code_of: defaultdict[str, int] = defaultdict(count().__next__)
        return cls(np.fromiter(map(code_of.__getitem__, ids), np.int32, len(ids)), list(code_of))

    @classmethod
    def _of_integers(cls, ids: NDArray[Any]) -> Self:
        if len(ids) and ids.min() >= 0 and ids.max() < 4 * len(ids):
            present = np.zeros(int(ids.max()) + 1, np.bool_)
            present[ids] = True
            distinct, codes = np.flatnonzero(present), (present.cumsum(dtype=np.int32) - 1)[ids]
        else:
            distinct, codes = np.unique(ids, return_inverse=True)
        return cls(codes.astype(np.int32, copy=False), list(map(str, distinct.tolist())))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Rows) -> Self:
        return type(self)(self.codes[rows], self.names)

    def __iter__(self) -> Iterator[str]:
        return map(self.names.__getitem__, self.codes.tolist())

    def uses(self) -> dict[str, int]:
        """The number of rows of each id that has any."""
        rows = np.bincount(self.codes).tolist()
        return {name: used for name, used in zip(self.names, rows, strict=False) if used}


class _Tabular:
    """Prints as its first rows, and becomes a frame by `pd.DataFrame(it)` or `pl.DataFrame(it)`."""

    def __arrow_c_stream__(self: Any, requested_schema: object = None) -> object:
        import polars as pl  # It is slow to import.

        columns = {
            name: pl.Series(column.names, dtype=pl.String).replace("", None).gather(column.codes)
            if isinstance(column, IdColumn)
            else pl.Series(column, nan_to_null=True)
            for name, column in self.fields().items()
        }
        return pl.DataFrame(columns).__arrow_c_stream__(requested_schema)

    def __repr__(self: Any) -> str:
        return as_text(self[:SHOWN_ROWS], len(self))

    def _repr_html_(self: Any) -> str:
        return as_html(self[:SHOWN_ROWS], len(self))


@dataclass(frozen=True, repr=False)
class RatingTable(_Tabular):
    """Checked ratings. Timestamps are Unix seconds, and NaN where a rating has none."""

    users: IdColumn
    items: IdColumn
    ratings: Floats
    timestamps: Floats
    extras: Extras = field(default_factory=dict)

    @classmethod
    def of(
        cls, users: Any, items: Any, ratings: Any, timestamps: Any, scale: Scale, **extras: Any
    ) -> Self:
        """Check columns given as lists, arrays or dataframe columns."""
        user_ids, item_ids = IdColumn.of(users, "user"), IdColumn.of(items, "item")
        values, times = rating_column(ratings, scale), time_column(timestamps, len(user_ids))
        require_equal_lengths(users=user_ids, items=item_ids, ratings=values, timestamps=times)
        return cls(
            user_ids, item_ids, values, times, extra_columns(extras, RATING_EXTRAS, user_ids)
        )

    def __len__(self) -> int:
        return len(self.ratings)

    def __getitem__(self, rows: Rows) -> "RatingTable":
        return RatingTable(
            self.users[rows],
            self.items[rows],
            self.ratings[rows],
            self.timestamps[rows],
            _rows_of(self.extras, rows),
        )

    def __iter__(self) -> Iterator[Rating]:
        times = _times_or_none(self.timestamps)
        further = repeat(None), *_each_extra(self.extras, RATING_EXTRAS)
        return map(Rating, self.users, self.items, self.ratings.tolist(), times, *further)

    def columns(self) -> tuple[IdColumn, IdColumn, Floats, Floats]:
        """The arguments of `learn_many` and `predict_then_learn`."""
        return self.users, self.items, self.ratings, self.timestamps

    def fields(self) -> dict[str, Any]:
        """The columns, by the names that an event's fields have."""
        names = "user", "item", "rating", "timestamp"
        return dict(zip(names, self.columns(), strict=True)) | _with_gaps(self.extras)


@dataclass(frozen=True, repr=False)
class InteractionTable(_Tabular):
    """Checked interactions. Timestamps are as in a `RatingTable`."""

    users: IdColumn
    items: IdColumn
    actions: IdColumn
    timestamps: Floats
    counts: NDArray[np.int32]
    ids: IdColumn | None = None
    undated: bool | None = None
    """As an event's, for every row."""
    extras: Extras = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        users: Any,
        items: Any,
        actions: Any = None,
        timestamps: Any = None,
        counts: Any = None,
        ids: Any = None,
        **extras: Any,
    ) -> Self:
        """Check columns given as lists, arrays or dataframe columns. One action may serve all."""
        user_ids, item_ids = IdColumn.of(users, "user"), IdColumn.of(items, "item")
        rows = len(user_ids)
        done, times = _action_column(actions, rows), time_column(timestamps, rows)
        repeats = _count_column(counts, rows)
        event_ids = None if ids is None else IdColumn.of(ids, "id")
        require_equal_lengths(
            users=user_ids, items=item_ids, actions=done, timestamps=times, counts=repeats
        )
        if event_ids is not None:
            require_equal_lengths(users=user_ids, ids=event_ids)
        further = extra_columns(extras, EXTRAS, user_ids)
        return cls(user_ids, item_ids, done, times, repeats, event_ids, extras=further)

    def __len__(self) -> int:
        return len(self.timestamps)

    def __getitem__(self, rows: Rows) -> "InteractionTable":
        return InteractionTable(
            self.users[rows],
            self.items[rows],
            self.actions[rows],
            self.timestamps[rows],
            self.counts[rows],
            None if self.ids is None else self.ids[rows],
            self.undated,
            _rows_of(self.extras, rows),
        )

    def __iter__(self) -> Iterator[Interaction]:
        times, ids = _times_or_none(self.timestamps), self.ids or repeat(None)
        counts = self.counts.tolist()
        make = partial(Interaction, undated=True) if self.undated else Interaction
        further = _each_extra(self.extras, EXTRAS)
        return map(make, self.users, self.items, self.actions, times, ids, counts, *further)

    def columns(self) -> tuple[Any, ...]:
        """The arguments of `interact_many`."""
        return self.users, self.items, self.actions, self.timestamps, self.counts, self.ids

    def fields(self) -> dict[str, Any]:
        """The columns but for the ids, by the names that an event's fields have."""
        columns = self.users, self.items, self.actions, self.counts, self.timestamps
        names = "user", "item", "action", "count", "timestamp"
        return dict(zip(names, columns, strict=True)) | _with_gaps(self.extras)


Table = RatingTable | InteractionTable


def extra_columns(given: Mapping[str, Any], names: tuple[str, ...], users: IdColumn) -> Extras:
    """Check the columns of further fields. One value may serve all rows."""
    extras = {}
    for name, values in given.items():
        if name not in names:
            raise ValueError(f"there is no field {shown(name)}, only {', '.join(names)}")
        if values is None:
            continue
        if isinstance(values, str) or not isinstance(values, Iterable):
            column = _packed(name, [to_extra(name, values)])[np.zeros(len(users), np.intp)]
        else:
            plain = _as_column(values, name)
            plain = plain if isinstance(plain, list) else plain.tolist()
            column = _packed(name, _each(plain, partial(to_extra, name)))
        require_equal_lengths(users=users, **{name: column})
        extras[name] = column
    return extras


def extras_of(events: Sequence[Rating | Interaction]) -> Extras:
    """The further fields that any of the events has, as columns."""
    given = {name for event in events for name in EXTRAS if getattr(event, name, None)}
    return {
        name: _packed(name, [getattr(it, name, None) for it in events]) for name in sorted(given)
    }


def _packed(name: str, values: list[Any]) -> Any:
    if name in ("fingerprint", "segment"):
        return IdColumn.merging([value or "" for value in values])
    return np.array([value or 0 for value in values], np.bool_ if name == "verified" else float)


def _rows_of(extras: Extras, rows: Rows) -> Extras:
    return {name: column[rows] for name, column in extras.items()}


def _each_extra(extras: Extras, names: tuple[str, ...]) -> Iterator[Iterator[Any]]:
    for name in names if extras else ():
        column = extras.get(name, repeat(None))
        values = column.tolist() if isinstance(column, np.ndarray) else column
        yield (value or None for value in values)


def _with_gaps(extras: Extras) -> dict[str, Any]:
    """A view has no revenue, which a file shows by an empty cell."""
    return {
        name: np.where(column == 0, np.nan, column) if name == "revenue" else column
        for name, column in extras.items()
    }


def _are_plain_ids(values: list[Any]) -> bool:
    """Whether `to_id` would return each as it is."""
    if set(map(type, values)) != {str} or not "".join(values).isascii():
        return False
    lengths = set(map(len, values))
    return min(lengths) > 0 and max(lengths) <= MAX_ID_LENGTH


def _times_or_none(timestamps: Floats) -> Iterator[float | None]:
    return (None if moment != moment else moment for moment in timestamps.tolist())


def _action_column(actions: Any, rows: int) -> IdColumn:
    if actions is None or isinstance(actions, str):
        return IdColumn(np.zeros(rows, np.int32), [to_action(actions or DEFAULT_ACTION)])
    given = IdColumn.of(actions, "action")
    folded = IdColumn.of(list(map(to_action, given.names)))
    return IdColumn(folded.codes[given.codes], folded.names)


def _count_column(counts: Any, rows: int) -> NDArray[np.int32]:
    if counts is None:
        return np.ones(rows, np.int32)
    column = _as_column(counts, "count")
    numbers = _as_numbers(column, "iuf")
    if numbers is not None and np.array_equal(numbers, np.clip(np.rint(numbers), 1, MAX_COUNT)):
        return numbers.astype(np.int32)
    return np.array(_each(column, to_repeats), np.int32)


def require_equal_lengths(**columns: Any) -> None:
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{len(column)} {name}" for name, column in columns.items())
        raise ValueError(f"the columns differ in length: {lengths}")


def require_within(scale: Scale, events: Iterable[Event | Table]) -> None:
    """They may have been parsed for another scale."""
    low, high = scale
    for event in events:
        if isinstance(event, Rating):
            if not low <= event.rating <= high:
                scale.rating(event.rating)
        elif isinstance(event, RatingTable):
            scale.rating(event.ratings.min(initial=high))
            scale.rating(event.ratings.max(initial=low))
        elif not isinstance(event, Event | InteractionTable):
            raise ValueError(f"{shown(event)} is not a parsed event; give dicts to `apply`")


def python_rating(value: Any, scale: Scale) -> float:
    """A rating from a Python caller, for whom booleans are 0 and 1."""
    return scale.rating(int(value) if isinstance(value, bool | np.bool_) else value)


def python_time(value: Any, now: float | None = None) -> float:
    """A time from a Python caller, or NaN for none. Takes numpy's times too."""
    if (type(value) is float or type(value) is int) and 0 <= value <= time.time():
        return float(value)
    if value is None or (isinstance(value, float | np.datetime64 | datetime) and value != value):
        return np.nan
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    return to_time(value, now)


def parse_python_events(events: Any, scale: Scale) -> list[Event]:
    """One dict or many from a Python caller, for whom booleans are ratings too."""
    if isinstance(events, Mapping) or not isinstance(events, Iterable):
        events = [events]
    return parse_events(
        (
            {**event, "rating": int(event["rating"])}
            if isinstance(event, dict) and isinstance(event.get("rating"), bool | np.bool_)
            else event
            for event in events
        ),
        scale,
        types=ALL_TYPES,
    )


def rating_column(ratings: Any, scale: Scale) -> Floats:
    column = _as_column(ratings, "rating")
    numbers = _as_numbers(column, "biuf")
    if numbers is not None:
        rounded: Floats = np.rint(numbers * 100) / 100
        if ((rounded >= scale.low) & (rounded <= scale.high)).all():
            return rounded
    return np.array(_each(column, lambda value: python_rating(value, scale)), np.float64)


def time_column(timestamps: Any, rows: int, now: float | None = None) -> Floats:
    """`now` is as for `to_time`: infinity for the times of queries, which may lie ahead."""
    if timestamps is None:
        return np.full(rows, np.nan)
    column = _as_column(timestamps, "timestamp")
    is_single = isinstance(column, np.ndarray) and column.dtype == np.float32
    if is_single and (np.abs(column) >= INEXACT_FROM[4]).any():
        raise ValueError("timestamps are float32, which has lost their last digits; use float64")
    if isinstance(column, np.ndarray) and column.dtype.kind == "M":
        seconds = (column - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    elif (seconds := _as_numbers(column, "iuf")) is not None:
        seconds = in_seconds(seconds)
    if seconds is None or out_of_range(seconds, time.time() if now is None else now).any():
        seconds = _each(column, lambda value: python_time(value, now))
    return np.ascontiguousarray(seconds, np.float64)


def in_seconds(times: Floats) -> Floats:
    """Unix times in any of the units that `to_time` takes."""
    smallest, _ = TIME_UNITS[-1]
    if not (times >= smallest).any():
        return times
    units = [per_second for _, per_second in TIME_UNITS]
    seconds: Floats = times / np.select([times >= size for size, _ in TIME_UNITS], units, 1.0)
    return seconds


def out_of_range(seconds: Floats, now: float | Floats) -> NDArray[np.bool_]:
    """Which of these times `to_time` refuses."""
    return (seconds > now + MAX_AHEAD) | (seconds < EARLIEST_TIME)


def _as_column(values: Any, name: str) -> NDArray[Any] | list[Any]:
    if hasattr(values, "__array__"):
        array = np.asarray(values)
        if array.ndim == 1:
            return array
    elif hasattr(values, "__iter__") and not isinstance(values, str | bytes):
        return values if isinstance(values, list) else list(values)
    raise ValueError(f"{name}s must be a list, an array or a dataframe column")


def _as_numbers(column: NDArray[Any] | list[Any], kinds: str) -> Floats | None:
    if isinstance(column, list):
        try:
            return np.fromiter(msgspec.convert(column, list[float]), np.float64, len(column))
        except msgspec.ValidationError:
            return None
    return column.astype(np.float64, copy=False) if column.dtype.kind in kinds else None


def _each(column: Any, check: Callable[[Any], Any]) -> list[Any]:
    """The slow way through a column, which names the row at fault."""
    checked: list[Any] = []
    try:
        for value in column:
            checked.append(check(value))
    except ValueError as error:
        raise ValueError(f"row {len(checked)}: {error}") from None
    return checked
