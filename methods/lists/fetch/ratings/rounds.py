"""A prediction's reads: the user's ratings, the item's raters, their histories, and related ids."""

import numpy as np

from .....state.compile.jit import inner, summing
from .....state.compile.struct import Codes, Floats, Struct
from .....state.reading.profile import Profile, items_of, time_at, values_in
from .....state.reading.workspace import Workspace
from .....state.tables.adjacency import Adjacency, copy, want_newest
from ....bursts.burst import FLOOD
from ....bursts.guard import Guard, find_withheld, guard_of, keep_all, kept_mean, start_of_drawn
from ....content.tfidf import TfIdf, cosines, has_terms, like_items
from ....social.circle import Circle, has_edges, weigh
from ....social.edges import statements_of
from .comparison import Comparison, compare, draw_raters
from .rater_cache import forget_user
from .sample import (
    BARE_ITEM,
    FEW_FAVOURITES,
    MOST_RATED,
    PRIOR,
    THIN_ITEM,
    THIN_USER,
    GroupBias,
    PairSample,
    RatingList,
    partners_of,
)

_LOOKALIKE_SCALE, _LOOKALIKE_POWER = 10, 4
_NOT_READ = -1


class PairReader(Struct):
    """Call `prepare` before a query."""

    workspace: Workspace
    sample: PairSample
    is_guarded: int
    """Whether bursts are left out."""
    guard: Guard
    comparison: Comparison
    circle: Circle
    tfidf: TfIdf
    version: int
    user: int
    """What the user's part of the sample was read for."""
    ties: Floats
    """How closely each member of a group is tied to the user or the item."""

    def __init__(self, workspace: Workspace, is_guarded: bool) -> None:
        self.workspace, self.sample, self.is_guarded = workspace, PairSample(), is_guarded
        self.guard, self.comparison = guard_of(workspace, workspace.ratings), Comparison(workspace)
        self.circle, self.tfidf = Circle.near(workspace), workspace.derived(TfIdf)
        self.sample.low, self.sample.high = workspace.low, workspace.high

    def resize(self, users: int, items: int) -> None:
        self.comparison.cache.resize(users, items)
        self.circle.resize(users)
        self.allocate(max(users, items), "ties")

    def prepare(self) -> None:
        self.version = _NOT_READ
        self.tfidf.prepare()


@inner
def fetch_pair(reader: PairReader, profile: Profile, item: int) -> None:
    """Fill the reader's sample. There must be ratings."""
    sample, ratings = reader.sample, reader.workspace.ratings
    sample.count, sample.total, sample.squares = ratings.count, ratings.total, ratings.squares
    sample.users, sample.items = ratings.by_user.owners, ratings.by_item.owners
    if reader.version != reader.workspace.version or reader.user != profile.user:
        _read_rated(reader, profile)
    _read_raters(reader, item)
    compare(reader.comparison, profile, sample)
    _read_content(reader, item)
    _read_circle(reader, profile)


@inner
def _read_rated(reader: PairReader, profile: Profile) -> None:
    """The user's newest ratings."""
    sample, rated, ratings = reader.sample, reader.sample.rated, reader.workspace.ratings
    rated.size = min(profile.ratings.size, MOST_RATED)
    unread = profile.ratings.size - rated.size
    copy(items_of(profile.ratings)[unread:], rated.partner)
    copy(values_in(profile.ratings)[unread:], rated.given)
    for k in range(rated.size):
        sample.rated_at[k] = time_at(profile.ratings, unread + k)
    _read_partners(rated, ratings.by_item, max(ratings.by_user.size[profile.user] - unread, 0))
    sample.described = 0
    if rated.size < FEW_FAVOURITES:
        for item in partners_of(rated):
            sample.described += has_terms(reader.tfidf, item)
    reader.comparison.salt = 0
    for item in partners_of(rated):
        reader.comparison.salt ^= reader.workspace.item_hash[item]
    forget_user(reader.comparison.cache)
    reader.version, reader.user = reader.workspace.version, profile.user
    sample.user_reads += 1


@inner
def _read_raters(reader: PairReader, item: int) -> None:
    """The item's ratings that are not withheld, or a draw from the newest."""
    sample, raters, guard = reader.sample, reader.sample.raters, reader.guard
    want_newest(guard.pairs.by_item, item, FLOOD)
    if reader.is_guarded:
        find_withheld(guard, item)
    else:
        keep_all(guard, item)
    sample.item, sample.item_size, sample.item_mean = item, guard.kept, kept_mean(guard)
    ratings, partner, given = reader.workspace.ratings, raters.partner, raters.given
    places, first = draw_raters(reader.comparison, guard), start_of_drawn(guard)
    for k in range(len(places)):
        at = np.uint64(first + places[k])
        partner[k], given[k] = ratings.by_item.other[at], ratings.by_item.value[at]
    raters.size = len(places)
    _read_partners(raters, ratings.by_user, raters.size)


@summing
def _read_partners(ratings: RatingList, lists: Adjacency, stored: int) -> None:
    """Only the first `stored` ratings are in the partners' `lists`; the others are a session's."""
    partner, sizes, totals = ratings.partner, ratings.partner_size, ratings.partner_total
    for k in range(ratings.size):
        sizes[k], totals[k] = lists.size[partner[k]], lists.total[partner[k]]
    for k in range(stored, ratings.size):
        sizes[k], totals[k] = sizes[k] + 1, totals[k] + ratings.given[k]
    partner_sizes = 0.0
    for k in range(ratings.size):
        partner_sizes += sizes[k]
    ratings.partner_sizes = partner_sizes


@inner
def _read_content(reader: PairReader, item: int) -> None:
    """The item's likeness to the user's items, and how the items most like it are rated."""
    sample, tfidf, ties = reader.sample, reader.tfidf, reader.ties
    sample.is_described = has_terms(tfidf, item)
    if sample.is_described and (sample.item_size < THIN_ITEM or sample.described):
        cosines(tfidf, item, partners_of(sample.rated), sample.cosine)
    others = partners_of(sample.rated)[:0]
    if sample.is_described and sample.item_size < BARE_ITEM:
        others, likeness = like_items(tfidf, item)
        for k in range(len(others)):
            ties[k] = (others[k] != item) * _LOOKALIKE_SCALE * likeness[k] ** _LOOKALIKE_POWER
    _read_group(reader, sample.lookalikes, reader.workspace.ratings.by_item, others)


@inner
def _read_circle(reader: PairReader, profile: Profile) -> None:
    """The user's trust in the item's raters, and how those whom the user trusts rate."""
    sample, circle = reader.sample, reader.circle
    sample.has_circle = has_edges(circle, profile) and sample.rated.size < THIN_USER
    trustees = partners_of(sample.raters)[:0]
    if sample.has_circle:
        weigh(circle, profile, partners_of(sample.raters), sample.trust)
        trustees = statements_of(circle.edges, profile.user)[0]
        weigh(circle, profile, trustees, reader.ties)
    _read_group(reader, sample.trustees, reader.workspace.ratings.by_user, trustees)


@summing
def _read_group(reader: PairReader, group: GroupBias, lists: Adjacency, members: Codes) -> None:
    ties, sizes, means = reader.ties, lists.size, lists.mean
    mean, weights, shift = reader.sample.total / reader.sample.count, 0.0, 0.0
    for k in range(len(members)):
        weight = ties[k] * (sizes[members[k]] / (sizes[members[k]] + PRIOR))
        weights += weight
        shift += weight * (means[members[k]] - mean)
    group.weight, group.shift = weights, shift
