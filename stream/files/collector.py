"""Joins the blocks that a reader yields into one source."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from ..events import MAX_COUNT, Event
from ..source import Reading, Source
from ..table import IdColumn, InteractionTable, RatingTable
from ..values import Scale
from .cells import Block
from .columns import Layout
from .opening import Faults, RowError
from .rows import RowChecker
from .scales import settle_scale

_ROWS = {
    "row": pl.UInt32,
    "line": pl.UInt32,
    "user": pl.Categorical,
    "item": pl.Categorical,
    "rating": pl.Float64,
    "timestamp": pl.Float64,
}


def collect(
    blocks: Iterable[Block],
    name: str,
    unit: str,
    scale: Scale | None,
    check: RowChecker,
    faults: Faults,
) -> Source:
    """`unit` is what the file's lines are called."""
    frames, details = [pl.DataFrame(schema=_ROWS)], []
    others: list[tuple[int, Event]] = []
    layout, count = None, 0
    for block in blocks:
        layout = block.layout
        others += [(count + before, event) for before, event in block.others]
        if len(block.cells) and layout.kind in ("item", "trust") and "rating" not in block.cells:
            details.append(block)
        elif len(block.cells):
            frames.append(
                check.rows(block._replace(cells=block.cells.with_row_index("row", count)))
            )
            count += len(block.cells)
    if details:
        whole = details[0]._replace(cells=pl.concat(block.cells for block in details))
        others += [(0, event) for event in check.events(whole)]

    rows = _without_faults(pl.concat(frames, how="diagonal", rechunk=False), faults)
    scale = settle_scale(rows, scale, faults)
    rows = _without_faults(rows, faults)
    before, rows = len(rows), _without_resent_ratings(rows)
    check.outcomes["resent"] = before - len(rows)
    before, rows = len(rows), _with_repeats_added_up(rows)
    check.outcomes["repeated"] = before - len(rows)
    if layout is None or not (len(rows) or others):
        for line, cause in faults.causes.items():
            raise RowError(line, f"{cause}; no other row is good")
        lacking = "; its rows lack a user or a count above 0" if check.outcomes.total() else ""
        raise ValueError(f"there are no ratings or other events in it{lacking}")
    skipped = [f"{name}, {unit} {line}: {cause}" for line, cause in sorted(faults.causes.items())]
    return _source(name, rows, scale, others, _reading(layout, +check.outcomes, skipped))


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
    """A model takes the same interaction at the same time for one that was sent again."""
    if "action" not in rows:
        return rows
    same = pl.struct("user", "item", "action", "timestamp")
    comparable = pl.col("action").is_not_null() & pl.col("timestamp").is_not_null()
    if "id" in rows:
        comparable &= pl.col("id").is_null()
    # Hashes are quick to compare, and `over` tells apart the rows that only share one.
    repeats = rows.filter(comparable).filter(same.hash().is_duplicated())
    if repeats.is_empty():
        return rows
    total = pl.col("count").cast(pl.Int64).sum().over(same).clip(1, MAX_COUNT).cast(pl.Int32)
    merged = repeats.with_columns(total).filter(same.is_last_distinct())
    single = rows.remove(pl.col("row").is_in(repeats["row"].implode()))
    return pl.concat([single, merged]).sort("row")


def _reading(layout: Layout, outcomes: dict[str, int], skipped: list[str]) -> Reading:
    used = {field: layout.names[at] for field, at in layout.positions.items() if field != "type"}
    taken = {*layout.positions.values(), *(layout.extras.values() if layout.kind == "item" else ())}
    unused = [name for at, name in enumerate(layout.names) if name and at not in taken]
    return Reading(used, unused, dict(outcomes), skipped)


def _source(
    name: str, rows: pl.DataFrame, scale: Scale, others: list[tuple[int, Event]], reading: Reading
) -> Source:
    positions = rows["row"].search_sorted(pl.Series([row for row, _ in others], dtype=pl.UInt32))
    others = [(position, event) for position, (_, event) in zip(positions, others, strict=True)]
    is_interaction = rows["rating"].is_null()
    rated = rows.remove(is_interaction) if is_interaction.any() else rows
    users, items = map(_id_column, rated["user", "item"])
    ratings = RatingTable(users, items, rated["rating"].to_numpy(), rated["timestamp"].to_numpy())
    if not is_interaction.any():
        return Source(name, ratings, scale, others, reading=reading)
    done = rows.filter(is_interaction)
    ids = None
    if "id" in done and done["id"].count():
        # A row without an id is known by its content, as it would be in the model.
        content = pl.concat_str(
            "user", "item", "action", pl.coalesce("timestamp", "row"), separator="|"
        )
        ids = _id_column(done.select(pl.col("id").fill_null(content.cast(pl.Categorical)))["id"])
    users, items, actions = map(_id_column, done["user", "item", "action"])
    times, counts = done["timestamp"].to_numpy(), done["count"].to_numpy()
    interactions = InteractionTable(users, items, actions, times, counts, ids)
    return Source(name, ratings, scale, others, interactions, is_interaction.to_numpy(), reading)


def _id_column(column: pl.Series) -> IdColumn:
    """Coded in the order of first appearance, so that it is the same at each reading."""
    names = column.unique(maintain_order=True)
    code_of = np.empty(int(names.to_physical().to_numpy().max(initial=0)) + 1, np.int32)
    code_of[names.to_physical().to_numpy()] = np.arange(len(names))
    return IdColumn(code_of[column.to_physical().to_numpy()], names.to_list())
