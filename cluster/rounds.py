"""Fetching what kernels have asked a `Fetcher` for, and putting it where they will read it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..methods.bursts.fingerprints import BUCKETS
from ..methods.bursts.guard import guard_of
from ..methods.lists.fetch.item_stats import FIELDS, ITEM
from ..methods.lists.fetch.sample import Sample
from ..state.compile.struct import Codes, Floats
from ..state.tables import fetcher
from ..state.tables.adjacency import want_lists
from . import shard_reads
from .paper_rounds import pooled_counters, row_of_sums
from .remote_workspace import Part, RemoteWorkspace


def run_round(workspace: RemoteWorkspace) -> int:
    """All that is wanted. The last is what the kernel waits for, and only that has a number."""
    wanted, count = workspace.fetcher, workspace.fetcher.count
    what, subjects, bounds = (
        it[:count].copy() for it in (wanted.what, wanted.subject, wanted.bound)
    )
    wanted.count, parts = 0, []
    for question, part_for in _SHARING_A_ROUND.items():
        if question in what.tobytes():
            is_asked = what == question
            parts.append(
                part_for(workspace, subjects[is_asked].astype(np.uint32), bounds[is_asked])
            )
    workspace.ask_together(parts)
    last = _WITH_A_NUMBER.get(int(what[-1]))
    return last(workspace, int(subjects[-1]), float(bounds[-1])) if last else 0


def _lists(kind: int, side: str, workspace: RemoteWorkspace, codes: Codes, bounds: Floats) -> Part:
    cache, is_by_user = workspace.caches[kind], side == "users"
    lists = cache.pairs.by_user if is_by_user else cache.pairs.by_item
    owners, places = np.unique(codes, return_inverse=True)
    np.minimum.at(firsts := lists.missing[owners], places, bounds.astype(np.int32))
    held = workspace.held_by_shard(side, owners)

    def take(answers: dict[int, Any]) -> None:
        sizes = np.zeros((len(answers), len(owners)), np.int32)
        for row, shard in zip(sizes, answers, strict=True):
            row[held[shard][0]] = answers[shard][0]
        columns = cache.joined(workspace.facts, {shard: it[1] for shard, it in answers.items()})
        hashes = workspace.item_hash if is_by_user else workspace.user_hash
        cache.add_lists(lists, owners, firsts, sizes, columns, hashes)

    args = {
        shard: (kind, is_by_user, theirs, firsts[rows]) for shard, (rows, theirs) in held.items()
    }
    return Part(shard_reads.lists, args, take)


def _users_by_then(kind: int, workspace: RemoteWorkspace, items: Codes, times: Floats) -> Part:
    pairs, held = workspace.caches[kind].pairs, workspace.held_by_shard("items", items)

    def take(answers: dict[int, Any]) -> None:
        for shard, (rows, _) in held.items():
            pairs.asked_time[items[rows]] = times[rows]
            pairs.users_by_then[items[rows]] = answers[shard]

    args = {shard: (kind, theirs, times[rows]) for shard, (rows, theirs) in held.items()}
    return Part(shard_reads.users_by_then, args, take)


def _are_quiet(workspace: RemoteWorkspace, items: Codes, _: Floats) -> Part:
    guard, held = guard_of(workspace, workspace.ratings), workspace.held_by_shard("items", items)

    def take(answers: dict[int, Any]) -> None:
        for shard, (rows, _) in held.items():
            guard.is_quiet[items[rows]] = answers[shard]
        want_lists(workspace.ratings.by_item, items[guard.is_quiet[items] == 0])

    return Part(shard_reads.are_quiet, {shard: (it[1],) for shard, it in held.items()}, take)


def _item_stats(workspace: RemoteWorkspace, items: Codes, _: Floats) -> Part:
    held = workspace.held_by_shard("items", items)

    def take(answers: dict[int, Any]) -> None:
        stats = np.zeros((len(items), FIELDS))
        for shard, (rows, _) in held.items():
            stats[rows] = answers[shard]
        is_measured, stats[:, ITEM] = stats[:, ITEM] > 0, items
        workspace.derived(Sample).popular.stats.put(stats[is_measured])

    return Part(shard_reads.item_stats, {shard: (it[1],) for shard, it in held.items()}, take)


def _popular_items(workspace: RemoteWorkspace, *_: object) -> Part:
    def take(answers: dict[int, Any]) -> None:
        popular, by_shard = workspace.derived(Sample).popular, []
        for facts, (rankings, items, stats) in zip(workspace.facts, answers.values(), strict=True):
            by_shard.append([(facts.items.front_codes(some), keys) for some, keys in rankings])
            stats[:, ITEM] = facts.items.front_codes(items)
            popular.stats.put(stats)
        for ranking, parts in enumerate(zip(*by_shard, strict=True)):
            popular.replace(ranking, *map(np.concatenate, zip(*parts, strict=True)))
        popular.fetched_version = workspace.version

    return Part(shard_reads.popular_items, dict.fromkeys(range(len(workspace.facts)), ()), take)


def _is_proxy(workspace: RemoteWorkspace, fingerprint: int, least: float) -> int:
    """One with `least` events in all has its even share of those on some shard."""
    fetched = workspace.fetched
    if "busy" not in fetched:
        share = least / len(workspace.facts)
        fetched["busy"] = set().union(*workspace.ask_all(shard_reads.busy_buckets, share))
    if fingerprint % BUCKETS not in fetched["busy"]:
        return False
    if ("events", fingerprint) not in fetched:
        fetched["events", fingerprint] = sum(
            workspace.ask_all(shard_reads.events_with, fingerprint)
        )
    return int(fetched["events", fingerprint] >= least)


# In this order, so that the stats which a kernel waits for are the last to take their place.
_SHARING_A_ROUND: dict[int, Callable[[RemoteWorkspace, Codes, Floats], Part]] = {
    fetcher.RATINGS_OF_USER: partial(_lists, 0, "users"),
    fetcher.RATERS_OF_ITEM: partial(_lists, 0, "items"),
    fetcher.INTERACTIONS_OF_USER: partial(_lists, 1, "users"),
    fetcher.VISITORS_OF_ITEM: partial(_lists, 1, "items"),
    fetcher.RATERS_UP_TO: partial(_users_by_then, 0),
    fetcher.VISITORS_UP_TO: partial(_users_by_then, 1),
    fetcher.IS_QUIET: _are_quiet,
    fetcher.POPULAR_ITEMS: _popular_items,
    fetcher.ITEM_STATS: _item_stats,
}
_WITH_A_NUMBER: dict[int, Callable[[RemoteWorkspace, int, float], int]] = {
    fetcher.ROW_OF_USER: partial(row_of_sums, "users"),
    fetcher.ROW_OF_ITEM: partial(row_of_sums, "items"),
    fetcher.POOLED_COUNTERS: pooled_counters,
    fetcher.IS_PROXY: _is_proxy,
}
