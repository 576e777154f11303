"""A source made ready for evaluation: its events in stream order, and what is known beside."""

from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from ...methods.recommender import Recommender
from ...stream.events import Delete, Event, Forget, Item, Merge, Trust
from ...stream.replay import batches, in_time_order
from ...stream.source import Source
from ...stream.table import Floats, IdColumn, InteractionTable, RatingTable, Table
from ...stream.values import Scale

Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Dataset:
    name: str
    scale: Scale
    ratings: RatingTable
    """In the order in which they are learned."""
    items: list[Item]
    trust: list[Trust]
    order: str
    """Where that order comes from: "time", "shuffled" or "file"."""
    interactions: InteractionTable
    interaction_order: str

    @classmethod
    def of(cls, source: Source, seed: int = 0, shuffle: bool = True) -> "Dataset":
        """Events with times go by time. The rest are shuffled: files are often grouped by user."""
        source = _after_removals(source)
        if max(len(source.ratings), len(source.interactions)) < 2:
            raise ValueError(f"{source.name} has too few ratings or interactions to evaluate")
        ratings, order = _ordered_ratings(source.ratings, seed, shuffle)
        interactions = _ordered_interactions(source.interactions, seed, shuffle)
        # Every method chooses among the same candidates, and peers know nothing of hiding.
        items = [msgspec.structs.replace(item, hidden=None) for item in source.items]
        return cls(source.name, source.scale, ratings, items, source.trust, order, *interactions)

    def __len__(self) -> int:
        return len(self.ratings) + len(self.interactions)

    @property
    def side_events(self) -> list[Item | Trust]:
        return [*self.items, *self.trust]

    def sampled(self, most: int, seed: int) -> "Dataset":
        """Randomly drawn users, until there are about `most` ratings, and as many interactions."""
        return replace(
            self,
            ratings=self.ratings[_of_drawn_users(self.ratings.users, most, seed)],
            interactions=self.interactions[_of_drawn_users(self.interactions.users, most, seed)],
        )


def _of_drawn_users(users: IdColumn, most: int, seed: int) -> Mask:
    drawn = np.random.default_rng(seed).permutation(len(users.names))
    sizes = counts_of(users)[drawn]
    kept = np.zeros(len(drawn), np.bool_)
    kept[drawn[sizes.cumsum() - sizes < most]] = True
    return kept[users.codes]


def _order_of(times: Floats, shuffle: bool) -> str:
    """From sorted times."""
    if len(times) and times[0] < times[-1]:
        return "time"
    return "shuffled" if shuffle else "file"


def _ordered_ratings(table: RatingTable, seed: int, shuffle: bool) -> tuple[RatingTable, str]:
    table = in_time_order(table)
    order = _order_of(table.timestamps, shuffle)
    table = _without_copies(table) if order == "time" else untimed(latest(table))
    if order == "shuffled":
        table = table[np.random.default_rng(seed).permutation(len(table))]
    return table, order


def _ordered_interactions(
    table: InteractionTable, seed: int, shuffle: bool
) -> tuple[InteractionTable, str]:
    """An event that was sent twice is kept once, or its copy could be learned and it tested."""
    table = in_time_order(table)
    order = _order_of(table.timestamps, shuffle)
    if table.ids is not None:
        table = replace(table, ids=None)[is_first_of(table.ids.codes)]
    if order == "time":
        return table[is_first_of(pair_codes(table), table.actions.codes, table.timestamps)], order
    if order == "file":
        # The model knows an order only by times.
        return replace(table, timestamps=np.arange(len(table), dtype=np.float64)), order
    table = replace(table, timestamps=np.full(len(table), np.nan))
    return table[np.random.default_rng(seed).permutation(len(table))], order


def is_first_of(*columns: NDArray[Any]) -> Mask:
    """For each row, whether no earlier one has the same values."""
    frame = pl.DataFrame(list(columns), orient="col")
    return frame.select(pl.struct(pl.all()).is_first_distinct()).to_series().to_numpy()


def rows_by_user(table: Table) -> list[Integers]:
    """By code, each user's rows in their order."""
    rows = np.argsort(table.users.codes, kind="stable")
    return list(np.split(rows, counts_of(table.users).cumsum()[:-1]))


def counts_of(ids: IdColumn) -> Integers:
    """The number of rows, by code."""
    return np.bincount(ids.codes, minlength=len(ids.names))


def sum_before(codes: Integers, values: NDArray[Any]) -> NDArray[Any]:
    """For each row, the sum of the values in the earlier rows with the same code."""
    order = np.argsort(codes, kind="stable")
    running = values[order].cumsum() - values[order]
    sizes = np.bincount(codes)
    sums: NDArray[Any] = np.empty_like(running)
    sums[order] = running - running[np.repeat(sizes.cumsum() - sizes, sizes)]
    return sums


def count_before(codes: Integers) -> Integers:
    return sum_before(codes, np.ones(len(codes), np.int64))


def pair_codes(table: Table) -> Integers:
    return table.users.codes.astype(np.int64) * len(table.items.names) + table.items.codes


def distinct_pairs(table: Table) -> Integers:
    """Their codes, sorted. `np.unique` hashes, which takes many times as long."""
    pairs = np.sort(pair_codes(table))
    return pairs[np.diff(pairs, prepend=-1) > 0]


def latest(table: RatingTable) -> RatingTable:
    """Only the last row of each pair, so that no pair can fall on both sides of a split."""
    _, from_end = np.unique(pair_codes(table)[::-1], return_index=True)
    return table[np.sort(len(table) - 1 - from_end)]


def untimed(table: RatingTable) -> RatingTable:
    return replace(table, timestamps=np.full(len(table), np.nan))


def joined(first: RatingTable, second: RatingTable) -> RatingTable:
    """One table after the other. The first one's ids keep their codes."""
    return RatingTable(
        _joined_ids(first.users, second.users),
        _joined_ids(first.items, second.items),
        np.concatenate([first.ratings, second.ratings]),
        np.concatenate([first.timestamps, second.timestamps]),
    )


def joined_interactions(first: InteractionTable, second: InteractionTable) -> InteractionTable:
    return InteractionTable(
        _joined_ids(first.users, second.users),
        _joined_ids(first.items, second.items),
        _joined_ids(first.actions, second.actions),
        np.concatenate([first.timestamps, second.timestamps]),
        np.concatenate([first.counts, second.counts]),
    )


def _joined_ids(first: IdColumn, second: IdColumn) -> IdColumn:
    code_of = {name: code for code, name in enumerate(first.names)}
    codes = np.array([code_of.setdefault(name, len(code_of)) for name in second.names], np.int32)
    return IdColumn(np.concatenate([first.codes, codes[second.codes]]), list(code_of))


def _without_copies(table: RatingTable) -> RatingTable:
    """A row that repeats its pair's last rating and time is the same event, sent twice."""
    pairs = pair_codes(table)
    order = np.argsort(pairs, kind="stable")
    columns = pairs, table.ratings, table.timestamps
    is_copy = np.logical_and.reduce([np.diff(column[order]) == 0 for column in columns])
    return table[np.delete(np.arange(len(table)), order[1:][is_copy])]


def _after_removals(source: Source) -> Source:
    """A stream with deletes, forgets or merges is evaluated on the events that it leaves."""
    if not any(isinstance(event, Delete | Forget | Merge) for _, event in source.others):
        return source
    model = Recommender(source.scale)
    for batch in batches(source):
        model.ingest(batch)
    gone = {event.user for _, event in source.others if isinstance(event, Forget)}
    trust = [event for event in source.trust if not gone & {event.user, event.trustee}]
    kept: list[Event] = [*source.items, *trust]
    others = [(0, event) for event in kept]
    return Source(
        source.name, model.current_ratings(), source.scale, others, model.current_interactions()
    )
