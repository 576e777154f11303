"""Joins the blocks that a reader yields into one source."""

import re
import shlex
from collections import Counter

import numpy as np
import polars as pl
from msgspec.structs import replace

from ..events import MAX_COUNT, Event, Item, Merge
from ..extras import EXTRAS, RATING_EXTRAS
from ..records import names
from ..records.layout import DESCRIPTION, Layout
from ..records.mapping import ALL_FIELDS, FIELDS, SESSION_PREFIX
from ..source import Reading, Source
from ..table import Extras, IdColumn, InteractionTable, RatingTable
from ..values import Scale, listed
from . import details
from .cells import Block, without_null_words
from .opening import Faults, RowError
from .options import Options
from .rows import RowChecker
from .scales import settle_scale
from .times import TimeReader

# In a table of items, at least this share of the rows is about a new item.
LEAST_DISTINCT_ITEMS = 0.8
_TOTAL = re.compile(r"((grand |sub)?totals?|sum):?", re.IGNORECASE)
_ROWS = {
    "row": pl.UInt32,
    "line": pl.Int64,
    "user": pl.Categorical,
    "item": pl.Categorical,
    "rating": pl.Float64,
    "timestamp": pl.Float64,
}


class Collector:
    def __init__(
        self, options: Options, times: TimeReader, faults: Faults, outcomes: Counter[str]
    ) -> None:
        self._options, self._times, self._faults, self._outcomes = options, times, faults, outcomes
        self._check = RowChecker(options, times, faults, outcomes)
        self._frames, self._rows = [pl.DataFrame(schema=_ROWS)], 0
        self._others: list[tuple[int, Event]] = []
        self._items: list[Block] = []
        self._descriptions: list[Block] = []
        self._layout = Layout("rating", {})
        self._notes: list[str] = []

    def add(self, block: Block) -> None:
        layout, constants = block.layout, self._options.mapping.constants
        self._layout = layout if layout.fields else self._layout
        self._others += [(self._rows + before, event) for before, event in block.others]
        ours = (FIELDS if layout.kind == "item" else ALL_FIELDS)[1:]
        own = {name: pl.lit(it) for name, it in constants.items() if name in ours}
        if block.cells.is_empty():
            return
        block = block._replace(cells=block.cells.with_columns(**own))
        if layout.kind == "item":
            self._items.append(block)
        elif layout.kind == "trust":
            self._others += [(0, event) for _, event in self._check.events(block)]
        else:
            described = [name for name in DESCRIPTION if name in layout.fields]
            if described:
                cells = block.cells.select("line", "item", *described).drop_nulls("item")
                self._descriptions.append(block._replace(layout=Layout("item", {}), cells=cells))
            numbered = block.cells.drop(described).with_row_index("row", self._rows)
            self._frames.append(self._check.rows(block._replace(cells=numbered)))
            self._rows += len(block.cells)

    def source(self, name: str, options: list[str]) -> Source:
        faults, outcomes = self._faults, self._outcomes
        others = [(0, item) for item in self._catalogue() + self._described()] + self._others
        rows = _without_faults(pl.concat(self._frames, how="diagonal", rechunk=False), faults)
        scale = settle_scale(rows, self._options.scale, faults)
        rows = _without_faults(rows, faults)
        if "from" in rows:
            others = self._with_merges(others, rows)
        before, rows = len(rows), _without_resent_ratings(rows)
        outcomes["resent"] = before - len(rows)
        before, rows = len(rows), _with_repeats_added_up(rows)
        outcomes["repeated"] = before - len(rows)
        if not (len(rows) or others):
            for line, cause in faults.causes.items():
                raise RowError(line, f"{cause}; no other row is good")
            lacking = "; its rows are passed over, or lack a user or a count"
            raise ValueError(
                f"there are no ratings or other events in it{lacking * any(outcomes.values())}"
            )
        return _source(name, rows, scale, others, self._reading(options))

    def _with_merges(
        self, others: list[tuple[int, Event]], rows: pl.DataFrame
    ) -> list[tuple[int, Event]]:
        """A row with two ids says that they are one user."""
        fields = self._layout.fields
        prefix = SESSION_PREFIX if fields.get("from") == fields.get("session", "") else ""
        user, other = pl.col("user").cast(pl.String), prefix + pl.col("from").cast(pl.String)
        both = rows.filter(user != other).select("row", "from", "user", "timestamp")
        others = others + [(row + 1, Merge(*merge)) for row, *merge in both.iter_rows()]
        return [
            (row, replace(event, from_=prefix + event.from_) if isinstance(event, Merge) else event)
            for row, event in sorted(others, key=lambda pair: pair[0])
        ]

    def _catalogue(self) -> list[Item]:
        if not self._items:
            return []
        block, mapping = _joined(self._items), self._options.mapping
        rows = list(block.attributes) or [{} for _ in range(len(block.cells))]
        details.without_contacts(rows, [*(mapping.attributes or ()), *mapping.fields], self._notes)
        details.read_attributes(rows, self._times, block.from_text, self._notes)
        for row in rows:
            row |= {name: it for name, it in mapping.constants.items() if name not in FIELDS}
        times, cells = self._row_times(block), block.cells.drop("row_time", strict=False)
        found = self._check.events(block._replace(cells=cells, attributes=rows))
        every = [
            replace(item, timestamp=times[at]) if times else item
            for at, item in found
            if isinstance(item, Item)
        ]
        items = [
            it
            for it in every
            if it != Item(it.item, timestamp=it.timestamp)
            and (it.title or not _TOTAL.fullmatch(it.item))
        ]
        joined = details.one_for_each_id(items)
        repeats = len(items) - len(joined)
        if (
            repeats > max(2, (1 - LEAST_DISTINCT_ITEMS) * len(items))
            and not block.layout.is_settled
        ):
            raise ValueError(
                "the items repeat as in a table of events, but no column is known as the user; "
                "pass --columns user=NAME, or user= if the rows are items and their variants"
            )
        self._outcomes.update(without_details=len(every) - len(items), variants=repeats)
        return joined

    def _row_times(self, block: Block) -> list[float | None]:
        """Nobody named this column, so what it holds must not stop the reading."""
        if "row_time" not in block.cells or block.cells["item"].is_unique().all():
            return []
        column = block.cells["row_time"]
        column = without_null_words(column, False) if column.dtype == pl.String else column
        try:
            return pl.Series(self._times.tried(column), nan_to_null=True).to_list()
        except (ValueError, pl.exceptions.PolarsError) as error:
            self._notes.append(
                f"An item's rows are taken in the file's order, not by {block.layout.row_time}: "
                f"{str(error).splitlines()[0]}."
            )
            return []

    def _described(self) -> list[Item]:
        """Beside events, an item has the description that most of its rows give."""
        if not self._descriptions:
            return []
        block = _joined(self._descriptions)
        cells = block.cells.filter(pl.any_horizontal(pl.exclude("line", "item").is_not_null()))
        cells = cells.group_by(pl.exclude("line")).agg(pl.len(), pl.min("line"))
        cells = cells.sort("len", "line", descending=[True, False]).unique("item", keep="first")
        found = self._check.events(block._replace(cells=cells.drop("len").sort("line")))
        return [item for _, item in found if isinstance(item, Item)]

    def _reading(self, options: list[str]) -> Reading:
        layout, notes, faults = self._layout, self._notes, self._faults
        if layout.personal:
            notes.append(
                f"Left out as a person's details: {listed(layout.personal)}. To serve them with "
                "the items, name each attribute by --attribute."
            )
        orders = list(filter(names.is_of_an_order, layout.unused))
        if orders and self._outcomes["without_user"]:
            session = shlex.quote(f"session={orders[0]}")
            notes.append(f"To learn from orders that have no user, add --columns {session}.")
        skipped = [f"{faults.place_of(line)}: {why}" for line, why in sorted(faults.causes.items())]
        return Reading(layout.fields, layout.unused, dict(+self._outcomes), skipped, notes, options)


def _joined(blocks: list[Block]) -> Block:
    has_attributes = any(block.attributes for block in blocks)
    attributes = [
        row
        for block in blocks
        for row in block.attributes or ({} for _ in range(len(block.cells) * has_attributes))
    ]
    cells = pl.concat([block.cells for block in blocks], how="diagonal_relaxed")
    return blocks[-1]._replace(cells=cells, attributes=attributes)


def _without_faults(rows: pl.DataFrame, faults: Faults) -> pl.DataFrame:
    return rows.remove(pl.col("line").is_in(list(faults.causes))) if faults.causes else rows


def _without_resent_ratings(rows: pl.DataFrame) -> pl.DataFrame:
    """A table of ratings has no ids, so a model could not tell."""
    if "id" not in rows:
        return rows
    is_rating = pl.col("rating").is_not_null()
    is_first = pl.struct("user", "item", "id", is_rating).is_first_distinct()
    return rows.remove(is_rating & pl.col("id").is_not_null() & ~is_first)


def _with_repeats_added_up(rows: pl.DataFrame) -> pl.DataFrame:
    """A model takes an identical interaction for one that was sent again. A file has no resends."""
    if "action" not in rows:
        return rows
    same = pl.struct("user", "item", "action", "timestamp", "count")
    comparable = pl.col("action").is_not_null() & pl.col("timestamp").is_not_null()
    if "id" in rows:
        comparable &= pl.col("id").is_null()
    # Hashes are quick to compare, and `over` tells apart the rows that only share one.
    repeats = rows.filter(comparable).filter(same.hash().is_duplicated())
    if "revenue" in rows:
        repeats = repeats.with_columns(pl.col("revenue").sum().over(same))
    total = pl.col("count").cast(pl.Int64).sum().over(same).clip(1, MAX_COUNT).cast(pl.Int32)
    merged = repeats.with_columns(total=total).filter(same.is_last_distinct())
    if len(merged) == len(repeats):
        return rows
    single = rows.remove(pl.col("row").is_in(repeats["row"].implode()))
    merged = merged.with_columns(count="total").drop("total")
    # A sum may equal the count of another row.
    return _with_repeats_added_up(pl.concat([single, merged]).sort("row"))


def _source(
    name: str, rows: pl.DataFrame, scale: Scale, others: list[tuple[int, Event]], reading: Reading
) -> Source:
    positions = rows["row"].search_sorted(pl.Series([row for row, _ in others], dtype=pl.UInt32))
    others = [(position, event) for position, (_, event) in zip(positions, others, strict=True)]
    is_interaction = rows["rating"].is_null()
    rated = rows.remove(is_interaction) if is_interaction.any() else rows
    users, items = map(_id_column, rated["user", "item"])
    values, times = rated["rating"].to_numpy(), rated["timestamp"].to_numpy()
    ratings = RatingTable(users, items, values, times, _extras(rated, RATING_EXTRAS))
    if not is_interaction.any():
        return Source(name, ratings, scale, others, reading=reading)
    done = rows.filter(is_interaction)
    ids = None
    if "id" in done and done["id"].count():
        # A row without an id is known by its content, as it would be in the model.
        content = pl.concat_str(
            "user", "item", "action", "count", pl.coalesce("timestamp", "row"), separator="|"
        )
        ids = _id_column(done.select(pl.col("id").fill_null(content.cast(pl.Categorical)))["id"])
    users, items, actions = map(_id_column, done["user", "item", "action"])
    times, counts = done["timestamp"].to_numpy(), done["count"].to_numpy()
    interactions = InteractionTable(
        users, items, actions, times, counts, ids, None, _extras(done, EXTRAS)
    )
    return Source(name, ratings, scale, others, interactions, is_interaction.to_numpy(), reading)


def _extras(rows: pl.DataFrame, names: tuple[str, ...]) -> Extras:
    columns = (rows[name] for name in names if name in rows and rows[name].count())
    return {
        column.name: _id_column(column.fill_null(""))
        if column.dtype == pl.Categorical
        else column.fill_null(strategy="zero").to_numpy()
        for column in columns
    }


def _id_column(column: pl.Series) -> IdColumn:
    """Coded in the order of first appearance, so that it is the same at each reading."""
    names = column.unique(maintain_order=True)
    code_of = np.empty(int(names.to_physical().to_numpy().max(initial=0)) + 1, np.int32)
    code_of[names.to_physical().to_numpy()] = np.arange(len(names))
    return IdColumn(code_of[column.to_physical().to_numpy()], names.to_list())
