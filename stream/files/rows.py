"""From cells to checked rows and events. A value is checked once, however often it occurs."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ..events import Event, parse_event, to_action, to_repeats
from ..values import MAX_ID_LENGTH, shown, to_id, to_number
from . import cells
from .cells import Block
from .columns import EXTRA
from .details import attribute_values
from .opening import Faults
from .scales import ANY_RATING
from .times import TimeReader

_NAMES = ("user", "item", "trustee", "title", "tags", "text")
_OF_RATINGS = ("line", "row", "user", "item", "rating", "timestamp")
_TOTAL = r"(?i)^((grand |sub)?totals?|sum):?$"
_DRESSINGS = [*".,'\u00a0\u202f", *cells.SPREADSHEET_ERRORS]
_FLAGS = cells.TRUTHS | {"1": True, "0": False}
_VERDICTS = "true|false|yes|no|[tyn]|[a-f][-+]?|(dis)?liked?|up|down|good|bad|positive|negative"
_LIKE_A_RATING = rf"^({cells.NUMBER}\s*(/.*|%|stars?|out of .*)?|[★☆*⭐]+|{_VERDICTS})$"
# In a table of items, at least this share of the rows is about a new item.
LEAST_DISTINCT_ITEMS = 0.8


class RowChecker:
    """Checks one file's blocks. A bad row goes to `faults`, and its values become null."""

    def __init__(
        self, times: TimeReader, faults: Faults, unrated: Sequence[str], action: str | None
    ) -> None:
        self._times, self._faults = times, faults
        self._unrated = {_marker(text) for text in unrated}
        self._action, self._is_settled = to_action(action), action is not None
        self.outcomes: Counter[str] = Counter()
        """How many rows were not taken as they stood, by the reason."""

    def rows(self, block: Block) -> pl.DataFrame:
        """Ratings and interactions. Only the latter have an `action` and a `count`."""
        self._ask_about_ratings(block)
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
        frame = self._with_ids(frame, block.from_text, may_lack_user=~is_rating)
        if "rating" in frame:
            frame = self._mapped(frame, "rating", self._rating, pl.Float64, where=is_rating)
        else:
            frame = frame.with_columns(rating=pl.lit(None, pl.Float64))
        fields = [*_OF_RATINGS, "id"] if "id" in frame and frame["id"].count() else [*_OF_RATINGS]
        if not frame["rating"].has_nulls():
            return frame.select(fields)
        return self._interactions(frame, pl.col("rating").is_null()).select(
            *fields, "action", "count"
        )

    def events(self, block: Block) -> Iterator[Event]:
        """The rows of a table of items or of trust."""
        frame = self._with_times(self._without_null_words(block))
        frame = self._with_ids(frame, block.from_text, may_lack_user=pl.lit(False))
        if block.layout.kind == "item":
            frame = self._items(frame, block)
        further = {name.strip(): frame.drop_in_place(EXTRA + name) for name in block.layout.extras}
        attributes = attribute_values(pl.DataFrame(further), self._times, block.from_text)
        for at, row in enumerate(frame.iter_rows(named=True)):
            line = row.pop("line")
            row["attributes"] = {
                name: of[at] for name, of in attributes.items() if of[at] is not None
            }
            if line not in self._faults.causes and (
                event := self._faults.checked(line, _event, block.layout.kind, row)
            ):
                yield event

    def _ask_about_ratings(self, block: Block) -> None:
        if block.layout.is_settled or self._is_settled:
            return
        for name in block.layout.extras:
            column = block.cells[EXTRA + name]
            if column.dtype.is_nested() or column.dtype.is_object() or column.dtype == pl.Binary:
                continue
            texts = column.cast(pl.String).drop_nulls().unique()
            texts = texts.filter(~texts.is_in(cells.NULL_WORDS)).str.to_lowercase()
            if 2 * texts.str.contains(_LIKE_A_RATING).sum() >= len(texts) > 0:
                raise ValueError(
                    f"the column {shown(name)} could be the rating; pass --columns rating={name} "
                    f"if so, count={name} if it counts how often, action={name} if it says what "
                    "was done, or rating= if these are interactions with no rating"
                )

    def _without_null_words(self, block: Block) -> pl.DataFrame:
        if not block.from_text:
            ids = pl.selectors.string() & pl.selectors.matches("^(user|session|id)$")
            return block.cells.with_columns(
                pl.selectors.float().fill_nan(None), ids.replace("", None)
            )
        # A shop's rows that have no customer must not make one customer, named None.
        names = _NAMES[1:] if block.layout.kind == "interaction" else _NAMES
        return block.cells.with_columns(
            cells.without_null_words(column, column.name in names or column.name[0] == EXTRA)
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

    def _interactions(self, frame: pl.DataFrame, chosen: pl.Expr) -> pl.DataFrame:
        frame = frame.with_columns(**{f: None for f in ("action", "count") if f not in frame})
        frame = self._mapped(frame, "action", self._to_action, pl.Categorical, chosen)
        frame = self._mapped(frame, "count", _count, pl.Int32, chosen)
        if "session" in frame:
            # The prefix keeps session 7 apart from user 7.
            session = ("session:" + pl.col("session").cast(pl.String)).cast(pl.Categorical)
            self.outcomes["by_session"] += frame["session"].count()
            frame = frame.with_columns(pl.col("user").fill_null(session))
        frame = frame.filter(~pl.col("line").is_in(list(self._faults.causes)))
        unwanted = {"cancelled": pl.col("count") <= 0, "without_user": pl.col("user").is_null()}
        for reason, rows in unwanted.items():
            before, frame = len(frame), frame.remove(rows)
            self.outcomes[reason] += before - len(frame)
        return frame

    def _items(self, frame: pl.DataFrame, block: Block) -> pl.DataFrame:
        has_details = pl.any_horizontal(pl.exclude("line", "item").is_not_null())
        is_total = pl.col("item").cast(pl.String).str.contains(_TOTAL)
        if "title" in frame:
            is_total &= pl.col("title").is_null()
        before, frame = len(frame), frame.filter(has_details).remove(is_total)
        self.outcomes["without_details"] += before - len(frame)
        repeats = len(frame) - frame["item"].n_unique()
        if (
            repeats > max(2, (1 - LEAST_DISTINCT_ITEMS) * len(frame))
            and not block.layout.is_settled
        ):
            raise ValueError(
                "the items repeat as in a table of events, but no column is known as the user; "
                "pass --columns user=NAME, or user= if the table describes items"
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
            return ANY_RATING.rating(cells.number(value, "rating"))
        except ValueError as error:
            marker = shown("" if value is None else value)
            raise ValueError(
                f'{error}; if that means "not rated", pass --unrated {marker}'
            ) from None

    def _to_action(self, value: Any) -> str:
        if isinstance(value, str):
            value = cells.id_from_text(value, "action", among_numbers=False)
        return self._action if value is None else to_action(value)


def _marker(value: Any) -> Any:
    """A cell in the form in which it is compared with `--unrated`: 0.0 is 0, and NULL is empty."""
    text = "" if value is None or value in cells.NULL_WORDS else str(value)
    return float(text.replace(",", ".")) if cells.is_number(text) else text


def _count(value: Any) -> int:
    """Zero for a cancellation, or for a row in which nothing happened."""
    if isinstance(value, str) and re.match(cells.WHOLE_NUMBER, value):
        value = re.sub(r"[,\s]", "", value)
    count = 1 if value is None else to_number(cells.number(value, "count"), "count")
    return to_repeats(count) if count > 0 else 0


def _are_plain_ids(column: pl.Series, from_text: bool) -> bool:
    """Whether each is an id as it stands, which saves a visit to every user of a large file."""
    if column.has_nulls() or column.dtype != pl.String:
        return not column.has_nulls() and column.dtype.is_integer()
    is_dressed = from_text and column.str.contains_any(_DRESSINGS).any()
    return not is_dressed and column.str.len_bytes().is_between(1, MAX_ID_LENGTH).all()


def _id_check(column: pl.Series, from_text: bool) -> Callable[[Any], str]:
    name, check = column.name, partial(to_id, name=column.name)
    if from_text and column.str.contains_any(_DRESSINGS).any():
        among_numbers = column.str.contains(cells.WHOLE_NUMBER).all()
        check = partial(cells.id_from_text, name=name, among_numbers=among_numbers)
    return lambda value: check(cells.given(value, name))


def _event(kind: str, row: dict[str, Any]) -> Event:
    if isinstance(row.get("tags"), str):
        row["tags"] = cells.split_tags(row["tags"])
    for flag in row.keys() & {"hidden", "deleted"}:
        row[flag] = _FLAGS.get(str(row[flag]).lower(), row[flag])
    if "value" in row:
        row["value"] = cells.number(row["value"], "value")
    return parse_event(row | {"type": kind}, ANY_RATING)
