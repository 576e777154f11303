"""Round 2: the users who share the seeds, and how much they share."""

import math

from ....state.compile.jit import inner
from ....state.compile.struct import Codes, Floats, Ints, Struct
from ....state.settings import TIE
from ....state.tables.adjacency import want_newest
from ..bits import MEMBERS
from ..top_k import highest_of
from .events import user_count
from .item_users import MOST_USERS, ItemUsers, prefetch_users, read_active_users
from .local_ids import LocalIds, assign, clear_ids
from .own_items import MOST_SEEDS, OwnItems
from .reader import Reader, share_of

USER_BUDGET, BROAD_USER_BUDGET = 3_000, 8_000
MASKED_SEEDS = MEMBERS
_LEAST_USERS = 16
MOST_OVERLAPPING = BROAD_USER_BUDGET + MOST_SEEDS * (_LEAST_USERS + 1)
# Seeds with few users leave some of their share unspent, so each may take more than its own.
_OVERDRAFT = 1.5
_RARITY = 0.4
_ERA_WEIGHT, _HALF_ERA_DISTANCE = 2.0, 0.125
# Events without times may be in no order, so that the latest say no more than the others.
_LATEST_WEIGHT, _UNTIMED_LATEST_WEIGHT = 0.5, 0.1
_ACTIVITY_PRIOR = 10


class Overlap(Struct):
    """The arrays are by a user's local id; 0 has zeros."""

    users: LocalIds
    share: Floats
    """Of the seeds that they like; rare and recent ones count for more."""
    latest_share: Floats
    damping: Floats
    """1 / sqrt(their number of events + a prior)."""
    similarity: Floats
    anchor: Codes
    """The newest seed that they like, by the state's code."""
    seed_bits: Codes
    """A bit for each of the first `MASKED_SEEDS` seeds that they like."""

    seed_users: Ints
    """By seed: how many of its users are read."""
    best_share: float
    best_similarity: float
    usual_weight: float
    """The mean of these users' positive weights: others' events are measured against it."""
    read: ItemUsers
    """Scratch."""

    def __init__(self) -> None:
        self.users, self.read = LocalIds(MOST_OVERLAPPING), ItemUsers(1, MOST_USERS)
        self.allocate(MOST_OVERLAPPING + 1, "share", "latest_share", "similarity", "damping")
        self.allocate(MOST_OVERLAPPING + 1, "anchor", "seed_bits")
        self.allocate(MOST_SEEDS, "seed_users")


@inner
def read_overlap(overlap: Overlap, own: OwnItems, items: LocalIds, reader: Reader) -> None:
    size = overlap.users.size
    overlap.share[:size], overlap.latest_share[:size], overlap.seed_bits[:size] = 0, 0, 0
    clear_ids(overlap.users)
    _share_out_budget(overlap, own, items, reader)
    recent_total = latest_total = weight_total = 0.0
    likings = 0
    for seed in range(own.seeds):
        item = own.seed[seed]
        rarity = float(user_count(reader.workspace, items.code[item])) ** -_RARITY
        recent_total += own.recent[item] * rarity
        latest_total += own.latest[item] * rarity
        overlap.read.count = 0
        read_active_users(overlap.read, reader, items.code[item], overlap.seed_users[seed])
        count, total = _add_users(overlap, own, seed, items.code[item], rarity)
        likings, weight_total = likings + count, weight_total + total
    overlap.usual_weight = weight_total / likings if likings else 1.0
    _read_activity(overlap, reader)
    _scale(overlap, own, recent_total * overlap.usual_weight, latest_total * overlap.usual_weight)


@inner
def _share_out_budget(overlap: Overlap, own: OwnItems, items: LocalIds, reader: Reader) -> None:
    budget = share_of(reader, BROAD_USER_BUDGET if own.is_broad else USER_BUDGET)
    weight_left, most_users = own.seed_total, share_of(reader, MOST_USERS)
    for seed in range(own.seeds):
        code, recent = items.code[own.seed[seed]], own.recent[own.seed[seed]]
        share = _OVERDRAFT * recent / max(weight_left, _OVERDRAFT * recent)
        most = max(_LEAST_USERS, min(most_users, int(budget * share + TIE)))
        overlap.seed_users[seed] = most = min(most, user_count(reader.workspace, code))
        budget, weight_left = max(budget - most, 0), weight_left - recent
        prefetch_users(reader, code, most)
        want_newest(reader.ratings.pairs.by_item, code, most_users)
        want_newest(reader.interactions.pairs.by_item, code, most_users)  # For `transitions` too.


@inner
def _add_users(
    overlap: Overlap, own: OwnItems, seed: int, code: int, rarity: float
) -> tuple[int, float]:
    """Those who like the seed. Returns their number, and the sum of their weights."""
    users, read, item = overlap.users, overlap.read, own.seed[seed]
    # A single basket may come from data without times, where an item's users are in no order.
    era = _ERA_WEIGHT if own.baskets > 1 and not own.is_untimed else 0.0
    recent, latest = own.recent[item] * rarity / (1 + era / 3), own.latest[item] * rarity
    bit, size, count, total = 1 << seed if seed < MASKED_SEEDS else 0, users.size, 0, 0.0
    for row in range(read.start[1]):  # Packing them first leaves no branch to mispredict.
        weight = read.weight[row]
        read.user[count], read.distance[count] = read.user[row], read.distance[row]
        read.weight[count], count = weight, count + (weight > 0)
    for row in range(count):
        user, size = assign(users.local, users.code, size, read.user[row])
        weight = read.weight[row]
        same_era = _HALF_ERA_DISTANCE / (_HALF_ERA_DISTANCE + read.distance[row])
        overlap.share[user] += recent * weight * (1 + era * same_era)
        overlap.latest_share[user] += latest * weight
        overlap.seed_bits[user] |= bit
        total += weight
    overlap.anchor[users.size : size], users.size = code, size
    return count, total


@inner
def _read_activity(overlap: Overlap, reader: Reader) -> None:
    """Leaves in `damping` each user's number of events, with the prior."""
    codes, size, activity = overlap.users.code, overlap.users.size, overlap.damping
    activity[:size] = _ACTIVITY_PRIOR
    for events in reader.ratings, reader.interactions:
        sizes = events.pairs.by_user.size
        if events.pairs.count:
            for user in range(1, size):
                activity[user] += sizes[codes[user]]


@inner
def _scale(overlap: Overlap, own: OwnItems, recent_total: float, latest_total: float) -> None:
    share, latest_share, size = overlap.share, overlap.latest_share, overlap.users.size
    damping, similarity = overlap.damping, overlap.similarity
    latest_weight = _UNTIMED_LATEST_WEIGHT if own.is_untimed else _LATEST_WEIGHT
    to_share, to_latest_share = 1 / max(recent_total, TIE), 1 / max(latest_total, TIE)
    for user in range(size):
        share[user] *= to_share
        latest_share[user] *= to_latest_share
        damping[user] = 1 / math.sqrt(damping[user])
        similarity[user] = (share[user] + latest_weight * latest_share[user]) * damping[user]
    overlap.best_share = highest_of(share[:size])
    overlap.best_similarity = highest_of(similarity[:size])
