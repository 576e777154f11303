"""From cells to checked rows and events. A value is checked once, however often it occurs."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ..events import Event, parse_event, to_action
from ..extras import EXTRAS
from ..records import conversion
from ..records.mapping import SESSION_PREFIX
from ..values import MAX_ID_LENGTH, shown, to_id
from . import cells
from .cells import Block
from .opening import Faults
from .options import Options
from .scales import ANY_RATING
from .times import TimeReader

_NAMES = ("user", "item", "trustee", "title", "tags", "text", "segment")
_EXTRA_TYPES = {"verified": pl.Boolean, "revenue": pl.Float64}
_OF_RATINGS = ("line", "row", "user", "item", "rating", "timestamp")
_DRESSINGS = [*".,'\u00a0\u202f", *cells.SPREADSHEET_ERRORS]


class RowChecker:
    """Checks one file's blocks. A bad row goes to `faults`, and its values become null."""

    def __init__(
        self, options: Options, times: TimeReader, faults: Faults, outcomes: Counter[str]
    ) -> None:
        """`outcomes` counts the rows that are not taken as they stand, by the reason."""
        self._times, self._faults, self._outcomes = times, faults, outcomes
        self._unrated = {_marker(text) for text in options.unrated}

    def rows(self, block: Block) -> pl.DataFrame:
        """Ratings and interactions. Only the latter have an `action` and a `count`."""
        frame = self._with_times(self._without_null_words(block))
        if "type" in frame:
            kind = pl.col("type").cast(pl.String).str.to_lowercase()
            removals = frame.filter(kind.is_in(["delete", "forget"]))
            self._faults.add(removals["line"], "a table holds no removals; put them in JSON Lines")
        is_rating = pl.lit(block.layout.kind == "rating")
        if "action" in frame:
            is_rating &= pl.col("action").is_null()
        if "rating" in frame:
            is_rating |= pl.col("rating").is_not_null()
        has_session = pl.col("session").is_not_null() if "session" in frame else pl.lit(False)
        frame = frame if "user" in frame else frame.with_columns(user=pl.lit(None, pl.String))
        frame = self._with_ids(frame, block.from_text, may_lack_user=~is_rating | has_session)
        if "session" in frame:
            session = (SESSION_PREFIX + pl.col("session").cast(pl.String)).cast(pl.Categorical)
            self._outcomes["by_session"] += frame["session"].count()
            frame = frame.with_columns(pl.col("user").fill_null(session))
        if "rating" in frame:
            frame = self._mapped(frame, "rating", self._rating, pl.Float64, where=is_rating)
        else:
            frame = frame.with_columns(rating=pl.lit(None, pl.Float64))
        fields = [*_OF_RATINGS, "id"] if "id" in frame and frame["id"].count() else [*_OF_RATINGS]
        fields += ["from"] if "from" in frame else []
        for name in EXTRAS:
            if name in frame and frame[name].count():
                check, dtype = _extra_check(name, block), _EXTRA_TYPES.get(name, pl.Categorical)
                frame = self._mapped(frame, name, check, dtype, pl.col(name).is_not_null())
                fields.append(name)
        if not frame["rating"].has_nulls():
            return frame.select(fields)
        return self._interactions(frame, block.layout.action).select(*fields, "action", "count")

    def events(self, block: Block) -> Iterator[tuple[int, Event]]:
        """The good rows of a table of items or of trust, each with its place in the block."""
        frame = self._with_times(self._without_null_words(block))
        frame = self._with_ids(frame, block.from_text, may_lack_user=pl.lit(False))
        for at, row in enumerate(frame.iter_rows(named=True)):
            line = row.pop("line")
            row["attributes"] = block.attributes[at] if block.attributes else {}
            if line not in self._faults.causes and (
                event := self._faults.checked(line, _event, block.layout.kind, row)
            ):
                yield at, event

    def _without_null_words(self, block: Block) -> pl.DataFrame:
        if not block.from_text:
            ids = pl.selectors.string() & pl.selectors.matches("^(user|session|id|from)$")
            return block.cells.with_columns(
                pl.selectors.float().fill_nan(None), ids.replace("", None)
            )
        # A shop's rows that have no customer must not make one customer, named None.
        names = _NAMES[1:] if block.layout.kind == "interaction" else _NAMES
        return block.cells.with_columns(
            cells.without_null_words(column, column.name in names)
            for column in block.cells.select(pl.selectors.string())
        )

    def _with_times(self, frame: pl.DataFrame) -> pl.DataFrame:
        seconds = np.full(len(frame), np.nan)
        if "timestamp" in frame:
            seconds = self._times.read(frame["timestamp"], frame["line"].to_numpy())
        return frame.with_columns(timestamp=pl.Series(seconds, nan_to_null=True))

    def _with_ids(
        self, frame: pl.DataFrame, from_text: bool, may_lack_user: pl.Expr
    ) -> pl.DataFrame:
        wanted = {
            "user": ~may_lack_user | pl.col("user").is_not_null(),
            "item": pl.lit(True),
            "trustee": pl.lit(True),
            "session": pl.col("user").is_null() & pl.col("session").is_not_null(),
            "id": pl.col("id").is_not_null(),
            "from": pl.col("from").is_not_null(),
        }
        for field, where in wanted.items():
            if field not in frame:
                continue
            if _are_plain_ids(frame.select(field, chosen=where).filter("chosen")[field], from_text):
                as_given = pl.when(where).then(pl.col(field).cast(pl.String))
                frame = frame.with_columns(as_given.cast(pl.Categorical))
            else:
                check = _id_check(frame[field], from_text)
                frame = self._mapped(frame, field, check, pl.Categorical, where)
        return frame

    def _interactions(self, frame: pl.DataFrame, usual_action: str | None) -> pl.DataFrame:
        chosen, is_cancelled = pl.col("rating").is_null(), pl.col("count") < 0
        frame = frame.with_columns(**{f: None for f in ("action", "count") if f not in frame})
        frame = self._mapped(
            frame, "action", partial(_action, usual_action), pl.Categorical, chosen
        )
        if frame["count"].dtype == pl.String and _has_points_for_thousands(frame["count"].unique()):
            frame = frame.with_columns(pl.col("count").str.replace_all(".", "", literal=True))
        frame = self._mapped(frame, "count", conversion.signed_count, pl.Int32, chosen)
        frame = frame.filter(~pl.col("line").is_in(list(self._faults.causes)))
        unwanted = {"without_count": pl.col("count") == 0, "without_user": pl.col("user").is_null()}
        for reason, rows in unwanted.items():
            before, frame = len(frame), frame.remove(rows)
            self._outcomes[reason] += before - len(frame)
        if cancelled := len(frame.filter(is_cancelled)):
            self._outcomes["cancelled"] += cancelled
            undone = self._mapped(
                frame, "action", conversion.cancellation_of, pl.Categorical, is_cancelled
            )
            frame = frame.with_columns(
                pl.col("count").abs(), action=pl.coalesce(undone["action"], "action")
            )
        return frame

    def _mapped(
        self,
        frame: pl.DataFrame,
        field: str,
        check: Callable[[Any], Any],
        dtype: Any,
        where: pl.Expr,
    ) -> pl.DataFrame:
        """The frame with the field checked in the rows `where`, and null in the others."""
        chosen = frame.select("line", field, chosen=where).filter("chosen")
        distinct = chosen[field].unique(maintain_order=True)
        results, causes = [], {}
        # As a Python float, a float32 would no longer show that it has lost digits.
        is_narrow = distinct.dtype == pl.Float32 and not distinct.has_nulls()
        for at, value in enumerate(distinct.to_numpy() if is_narrow else distinct.to_list()):
            try:
                results.append(check(value))
            except ValueError as error:
                results.append(None)
                causes[at] = error
        if causes:
            bad = distinct.gather(list(causes))
            cause_of = dict(zip(bad, causes.values(), strict=True))
            is_bad = pl.col(field).is_in(bad.implode(), nulls_equal=True)
            for line, value, _ in chosen.filter(is_bad).iter_rows():
                self._faults.add([line], cause_of[value])
        checked = pl.col(field).replace_strict(
            distinct, pl.Series(results, dtype=dtype), default=None
        )
        return frame.with_columns(pl.when(where).then(checked).cast(dtype))

    def _rating(self, value: Any) -> float | None:
        if _marker(value) in self._unrated:
            return None
        try:
            return ANY_RATING.rating(conversion.number(value, "rating"))
        except ValueError as error:
            marker = shown("" if value is None else value)
            raise ValueError(
                f'{error}; if that means "not rated", pass --unrated {marker}'
            ) from None


def _extra_check(name: str, block: Block) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if name == "segment" and block.from_text and isinstance(value, str):
            value = cells.id_from_text(value, name, among_numbers=False)
        return conversion.extra(name, value)

    return check


def _action(usual: str | None, value: Any) -> str:
    if isinstance(value, str):
        value = cells.id_from_text(value, "action", among_numbers=False)
    return to_action(usual if value is None else value)


def _marker(value: Any) -> Any:
    """A cell in the form in which it is compared with `--unrated`: 0.0 is 0, and NULL is empty."""
    text = "" if value is None or value in cells.NULL_WORDS else str(value)
    return float(text.replace(",", ".")) if conversion.is_number(text) else text


def _has_points_for_thousands(counts: pl.Series) -> bool:
    """Beside 6 and 24, 1.200 is a whole number too. Beside 6.000 or 2.5 it is not."""
    has_point = counts.str.contains(".", literal=True)
    is_grouped = counts.filter(has_point).str.contains(r"^\D?[1-9]\d{0,2}(\.\d{3})+\D?$")
    return is_grouped.all() and has_point.any() and not has_point.all()


def _are_plain_ids(column: pl.Series, from_text: bool) -> bool:
    """Whether each is an id as it stands, which saves a visit to every user of a large file."""
    if column.has_nulls() or column.dtype != pl.String:
        return not column.has_nulls() and column.dtype.is_integer()
    is_dressed = from_text and column.str.contains_any(_DRESSINGS).any()
    return not is_dressed and column.str.len_bytes().is_between(1, MAX_ID_LENGTH).all()


def _id_check(column: pl.Series, from_text: bool) -> Callable[[Any], str]:
    name, check = column.name, partial(to_id, name=column.name)
    if from_text and column.dtype == pl.String and column.str.contains_any(_DRESSINGS).any():
        among_numbers = column.str.contains(cells.WHOLE_NUMBER).all()
        check = partial(cells.id_from_text, name=name, among_numbers=among_numbers)
    return lambda value: check(conversion.given(value, name))


def _event(kind: str, row: dict[str, Any]) -> Event:
    if "value" in row:
        row["value"] = conversion.number(row["value"], "value")
    return parse_event(conversion.with_details(row) | {"type": kind}, ANY_RATING)
