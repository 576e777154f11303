"""Measures each candidate's features."""

import math

import numpy as np

from ....state.compile.jit import inlined, inner
from ....state.compile.lanes import LANES, lanes_at, put_lanes
from ....state.compile.prefetch import prefetch
from ....state.compile.struct import Codes, Floats, Ints, Singles, Struct, Values
from ....state.reading.workspace import Workspace
from ....state.tables.adjacency import entries_of
from ...bursts.guard import Guard, find_bursts, keep_all, kept_before, kept_time
from ..events import around, holder_count, holders_up_to
from ..histories import COLUMNS, Tally, sums_of
from ..holders import Holders, believed, prefetch_holders, read_holders
from ..links import count_bits
from ..popular import rating_advantage, shrunk_mean
from ..roll import Slots
from ..taste import Taste
from .candidates import MOST_ROWS, USUAL_REPEATS, Candidates
from .crowd import MASKED_SEEDS, Crowd
from .features import FEATURES, SPREADS, Feature
from .logarithm import quick_log
from .neighbours import RETURNS, Neighbours
from .sequels import HOLDERS_BY_SEED

_HOLDERS = 48
_SHORT_TREND_HOLDERS, _LONG_TREND_HOLDERS = 12, 48
_TIMED_HOLDERS = 1, _SHORT_TREND_HOLDERS, _LONG_TREND_HOLDERS
_TREND_YARDSTICKS = 20
_LEAST_ROUGH_SHARE = 0.003
_SAMPLE_PRIOR = 3
_USUAL_RETURNS, _RETURNS_PRIOR = 0.15, 2
_TINY = 1e-12


class Evidence(Struct):
    """Scratch."""

    number: Slots
    """The candidates' holders who are in the crowd, end to end."""
    start: Ints
    sampled: Floats
    alike: Floats
    coherence: Floats
    push: Floats
    short_trend: Floats
    long_trend: Floats
    """By row."""
    pushed: Floats
    """By number in the crowd: the rough scores of the leaders that they hold."""
    both: Values
    """By seed: how many of one candidate's holders hold it."""

    def __init__(self, crowd: Crowd) -> None:
        self.allocate(MOST_ROWS * (_HOLDERS + 1) + 1, "number")
        self.allocate(MOST_ROWS + 1, "start", "sampled", "alike", "coherence", "push")
        self.allocate(MOST_ROWS, "short_trend", "long_trend")
        self.allocate(len(crowd.overlap), "pushed")
        self.allocate(MASKED_SEEDS, "both")


@inner
def measure(
    evidence: Evidence,
    chosen: Candidates,
    tally: Tally,
    taste: Taste,
    holders: Holders,
    crowd: Crowd,
    near: Neighbours,
    discounted: Codes,
) -> None:
    """`discounted` are the items that were found to have a burst."""
    workspace, first = holders.workspace, chosen.features[:FEATURES]
    _prefetch_candidates(chosen, holders)
    first[:] = 0
    _describe_profile(first, chosen, tally, taste, workspace)
    _describe_stream(first, chosen, crowd, near)
    last_holders = _last_holders(workspace, tally, taste) + 0.5
    log_usual, log_last = _log_usual_holders(workspace), math.log(last_holders)
    # These sums are taken as they are, and the others as shares of their highest.
    chosen.highest[: Feature.AFTER_IN_CONTEXT.value], chosen.highest[Feature.NEIGHBOUR_COUNT] = 1, 1
    for row in range(chosen.rows - 1, -1, -1):
        features, slot = _row(chosen, row), chosen.slot[row]
        for start in range(COLUMNS, FEATURES, LANES):
            put_lanes(features, start, lanes_at(first, start))
        put_lanes(features, 0, sums_of(tally, slot) / lanes_at(chosen.highest, 0))
        features[Feature.SEARCH_SCORE] = math.log(chosen.share[row] + _LEAST_ROUGH_SHARE)
        _describe_popularity(features, workspace, chosen.item[row], log_usual, log_last)
        if slot <= taste.size:
            voting_share = near.votes / max(near.runs.count, 1)
            _describe_own(features, taste, tally.sums[slot * COLUMNS :], slot, voting_share)
    _describe_holders(evidence, chosen, taste, holders, crowd)
    _describe_trends(evidence, chosen, holders, discounted)
    for item in discounted:
        _discount(chosen, holders, item)
    for row in range(chosen.rows):
        _spread_shares(_row(chosen, row))


@inner
def _discount(chosen: Candidates, holders: Holders, item: int) -> None:
    """Take a burst out of what the item's features say of its holders."""
    for row in range(chosen.rows):
        if chosen.item[row] == item:
            features, (kept, mean) = _row(chosen, row), believed(holders, item)
            change = math.log((kept + 0.5) / (holder_count(holders.workspace, item) + 0.5))
            features[Feature.POPULARITY] += change
            features[Feature.POPULARITY_OVER_PROFILE] += change
            features[Feature.POPULARITY_OVER_LAST] += change
            features[Feature.MEAN_RATING] = rating_advantage(holders.workspace, mean)


@inlined
def _row(chosen: Candidates, row: int) -> Singles:
    return chosen.features[row * FEATURES : (row + 1) * FEATURES]


@inner
def _prefetch_candidates(chosen: Candidates, holders: Holders) -> None:
    for item in chosen.item[: chosen.rows]:
        prefetch_holders(holders, item, _HOLDERS)
        pairs = _main_guard(holders, item).pairs
        end = pairs.by_item.start[item] + pairs.by_item.size[item]
        for back in _TIMED_HOLDERS:
            prefetch(pairs.by_item.entry, end - min(back, pairs.by_item.size[item]))


@inlined
def _prefetch_times(holders: Holders, item: int) -> None:
    """Those that the trends usually read."""
    pairs = _main_guard(holders, item).pairs
    entries = entries_of(pairs.by_item, item)
    for back in _TIMED_HOLDERS:
        if len(entries):
            prefetch(pairs.log.time, entries[max(len(entries) - back, 0)])


@inlined
def _main_guard(holders: Holders, item: int) -> Guard:
    """Over the kind of event that the item has more of."""
    ratings, interactions = holders.ratings, holders.interactions
    is_rated = ratings.pairs.by_item.size[item] > interactions.pairs.by_item.size[item]
    return ratings.guard if is_rated else interactions.guard


@inlined
def _log_usual_holders(workspace: Workspace) -> float:
    """The logarithm of an item's mean number of events, in the kind that has more."""
    ratings, interactions = workspace.ratings, workspace.interactions
    pairs = ratings if ratings.count > interactions.count else interactions
    return math.log(max(pairs.count, 1) / max(pairs.by_item.owners, 1))


@inner
def _describe_profile(
    features: Singles, chosen: Candidates, tally: Tally, taste: Taste, workspace: Workspace
) -> None:
    features[Feature.PROFILE_ITEMS] = math.log(taste.size)
    features[Feature.PROFILE_MOMENTS] = math.log(min(taste.moments, taste.events))
    features[Feature.PROFILE_REPEATS] = 1 - taste.size / taste.events if chosen.offers_own else 0.0
    features[Feature.PROFILE_RATED] = taste.ratings / taste.events
    features[Feature.PROFILE_UNTIMED] = taste.is_untimed
    features[Feature.LAST_BASKET] = math.log(taste.last_basket)
    popularity = 0.0
    for slot in taste.seed[: taste.seeds]:
        log_holders = math.log(holder_count(workspace, tally.item[slot]))
        popularity += log_holders * taste.recent[slot] / taste.recent_total
    features[Feature.PROFILE_POPULARITY] = popularity - _log_usual_holders(workspace)
    last_holders = _last_holders(workspace, tally, taste)
    features[Feature.LAST_HOLDERS] = math.log1p(min(last_holders, HOLDERS_BY_SEED[0]))


@inlined
def _last_holders(workspace: Workspace, tally: Tally, taste: Taste) -> int:
    return holder_count(workspace, tally.item[taste.seed[0]]) if taste.seeds else 0


@inner
def _describe_stream(features: Singles, chosen: Candidates, crowd: Crowd, near: Neighbours) -> None:
    features[Feature.NEIGHBOURS_FOUND] = math.log1p(near.runs.count)
    features[Feature.BEST_OVERLAP] = crowd.best_overlap
    features[Feature.HISTORY_LENGTH] = near.history_length
    features[Feature.SIMULTANEOUS] = near.simultaneous
    if chosen.offers_own:
        features[Feature.STREAM_REPEATS] = max(near.repeats, USUAL_REPEATS)
        features[Feature.STREAM_STUTTER] = near.stutter


@inner
def _spread_shares(features: Singles) -> None:
    for feature in range(FEATURES):
        share, spread = features[feature], SPREADS[feature]
        logarithm = quick_log(np.float32(1) + spread * abs(share))
        features[feature] = math.copysign(logarithm, share) if spread else share


@inner
def _describe_popularity(
    features: Singles, workspace: Workspace, item: int, log_usual: float, log_last: float
) -> None:
    """Given the logarithms of the holders of a usual item, and of the user's last."""
    log_holders = math.log(holder_count(workspace, item) + 0.5)
    features[Feature.POPULARITY] = popularity = log_holders - log_usual
    features[Feature.POPULARITY_OVER_PROFILE] = popularity - features[Feature.PROFILE_POPULARITY]
    features[Feature.POPULARITY_OVER_LAST] = log_holders - log_last
    features[Feature.MEAN_RATING] = rating_advantage(workspace, shrunk_mean(workspace, item))


@inner
def _describe_own(
    features: Singles, taste: Taste, sums: Singles, slot: int, voting_share: float
) -> None:
    features[Feature.OWN], features[Feature.OWN_IS_LAST] = 1, taste.last_age[slot] == 0
    features[Feature.OWN_COUNT] = math.log(taste.count[slot])
    features[Feature.OWN_STRENGTH] = math.log(taste.weight[slot] + _TINY)
    features[Feature.OWN_LAST_AGE] = taste.last_age[slot]
    features[Feature.OWN_FIRST_AGE] = taste.first_age[slot]
    features[Feature.OWN_LATELY] = taste.lately[slot] / taste.lately_total
    features[Feature.OWN_HABIT] = taste.habit[slot] / taste.habit_total
    returns = sums[RETURNS] + _USUAL_RETURNS * _RETURNS_PRIOR
    rate = returns / (sums[Feature.NEIGHBOUR_COUNT] * voting_share + _RETURNS_PRIOR)
    features[Feature.OTHERS_RETURN] = rate


@inner
def _describe_holders(
    evidence: Evidence, chosen: Candidates, taste: Taste, holders: Holders, crowd: Crowd
) -> None:
    """Looks from the candidates back to the crowd, which reaches more users than the neighbours."""
    numbers, start, pushed = evidence.number, evidence.start, evidence.pushed
    pushed[: crowd.roll.size] = 0
    for row in range(chosen.rows):
        _prefetch_times(holders, chosen.item[row])
        overlap = _read_back(evidence, row, chosen.item[row], taste, holders, crowd)
        _row(chosen, row)[Feature.SHARED_HOLDERS] = overlap
        slot, push = chosen.slot[row], 0.0
        if row < chosen.leaders and slot > taste.size:
            push = chosen.share[row] / math.sqrt(evidence.sampled[row])
        evidence.push[row] = push
        for number in numbers[start[row] : start[row + 1]]:
            pushed[number] += push
    best_alike = best_coherence = _TINY
    for row in range(chosen.rows):
        total, push = 0.0, evidence.push[row]
        for number in numbers[start[row] : start[row + 1]]:
            total += (pushed[number] - push) * crowd.damping[number]
        evidence.coherence[row] = total / math.sqrt(evidence.sampled[row])
        if push:
            best_alike = max(best_alike, evidence.alike[row])
            best_coherence = max(best_coherence, evidence.coherence[row])
    for row in range(chosen.rows):
        features, coherence = _row(chosen, row), evidence.coherence[row]
        features[Feature.HOLDERS_ALIKE] = evidence.alike[row] / best_alike
        features[Feature.COHERENCE] = coherence / best_coherence


@inner
def _read_back(
    evidence: Evidence, row: int, item: int, taste: Taste, holders: Holders, crowd: Crowd
) -> float:
    """Notes the item's holders in the crowd. Returns its mean squared cosine with the seeds."""
    number_of, numbers = crowd.roll.number_of, evidence.number
    users, weights, similarity, masks = holders.user, holders.weight, crowd.similarity, crowd.shared
    count, first, alike = read_holders(holders, item, _HOLDERS), evidence.start[row], 0.0
    end = first
    for k in range(count):
        number = number_of[users[k]]
        alike += similarity[number] * max(weights[k], 0.0)
        numbers[np.uint64(end)], end = number, end + (number > 0)
    evidence.start[row + 1], evidence.sampled[row] = end, count + _SAMPLE_PRIOR
    evidence.alike[row] = alike / (count + _SAMPLE_PRIOR)
    overlap, both, seed_weight = 0.0, evidence.both, crowd.seed_weight
    both[:] = 0
    for k in range(first, end):
        count_bits(masks[numbers[np.uint64(k)]], both, 0)
    for seed in range(min(taste.seeds, MASKED_SEEDS)):
        overlap += seed_weight[seed] * (both[seed] * both[seed])
    return overlap / (count + _SAMPLE_PRIOR)


@inner
def _pace_around(guard: Guard, place: int, holders: int, now: float) -> tuple[float, float]:
    """The share of the item's kept holders that it gains a second, and the time that these span."""
    start, end = around(place, holders, guard.kept)
    span = max(kept_time(guard, end - 1), now) - min(kept_time(guard, start), now) + 1
    return (end - start + 1) / (guard.kept + 1) / span, span


@inner
def _describe_trends(
    evidence: Evidence, chosen: Candidates, holders: Holders, discounted: Codes
) -> None:
    """How fast each item gains holders around the query's time, against the leaders."""
    now = holders.time
    short, long, yardsticks = evidence.short_trend, evidence.long_trend, _TREND_YARDSTICKS
    for row in range(chosen.rows):
        item = chosen.item[row]
        guard = _main_guard(holders, item)
        keep_all(guard, item)
        for other in discounted:
            if other == item:
                find_bursts(guard, item)
        short[row] = long[row] = 0.0
        if guard.kept:
            place = kept_before(guard, holders_up_to(guard.pairs, item, now))
            long[row], _ = _pace_around(guard, place, _LONG_TREND_HOLDERS, now)
            short[row], span = _pace_around(guard, place, _SHORT_TREND_HOLDERS, now)
            idle = abs(now - kept_time(guard, max(place - 1, 0)))
            _row(chosen, row)[Feature.IDLENESS] = math.sqrt(idle / span)
    _set_against_leaders(chosen, short, Feature.SHORT_TREND.value, min(chosen.leaders, yardsticks))
    _set_against_leaders(chosen, long, Feature.LONG_TREND.value, min(chosen.leaders, yardsticks))


@inner
def _set_against_leaders(chosen: Candidates, paces: Floats, feature: int, yardsticks: int) -> None:
    total, count = 0.0, 0
    for pace in paces[:yardsticks]:
        if pace:
            total, count = total + math.log(pace), count + 1
    for row in range(chosen.rows):
        if paces[row] and count:
            _row(chosen, row)[feature] = math.log(paces[row]) - total / count
