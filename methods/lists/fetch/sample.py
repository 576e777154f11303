"""All that a default list reads of the state, in four bounded rounds."""

import math

import numpy as np

from ....state.compile.jit import inlined, inner
from ....state.compile.lanes import LANES, put_lanes
from ....state.compile.struct import Codes, Floats, Singles
from ....state.reading.profile import Profile
from ....state.reading.workspace import Scratch, Workspace, newest_time
from ...bursts.crowds import NO_SOURCE
from ..popular import usual_rating
from .dislikes import Dislikes, read_dislikes
from .events import user_count
from .histories import clear_histories
from .item_stats import (
    FIELDS,
    HALF_LIVES,
    decayed_users,
    prefetch_stats,
    read_stats,
    want_lists_for_stats,
)
from .item_users import ItemUsers, find_local_ids, prefetch_users, read_users, want_idle_users
from .local_ids import MOST_ITEMS, LocalIds
from .neighbours import Neighbours, choose_neighbours, read_neighbours
from .overlap import Overlap, read_overlap
from .own_items import SESSION_PAUSE, OwnItems, read_own_items
from .popular_items import RANKED_HALF_LIVES, PopularItems, leaders_of, update_popular, want_popular
from .reader import Reader, share_of
from .screening import Screening, is_suspect_item, screen
from .text import TextQuery, search_like_own, weighted_cosines
from .transitions import Transitions, read_transitions

MOST_CANDIDATES = 400
USERS_A_CANDIDATE = 48
MOST_POPULAR_READ = 2


class Sample(Scratch):
    """It holds until the workspace's next list."""

    reader: Reader
    items: LocalIds
    own: OwnItems
    overlap: Overlap
    transitions: Transitions
    neighbours: Neighbours
    popular: PopularItems
    text: TextQuery
    trusted_item: Codes
    trusted_score: Floats
    """What the user's trust circle likes, best first. It is set before the fetch."""

    counted: int
    user_count: Singles
    """By local id below `counted`: the items of `own`, `transitions` and `neighbours`."""
    log_usual_users: float
    """Of an item's mean number of events, in the kind that has more."""
    usual_rating: float
    rating_range: float
    is_past: int
    """The stream has gone on since the query's time."""
    stream_time: float
    """The query's time, or that of the newest event if that is earlier."""
    most_decayed: Floats
    """By half-life: the decayed users of the most popular item."""

    candidate_users: ItemUsers
    candidate_stats: Floats
    candidate_cosines: Singles
    """By row: a list, the `FIELDS` of `item_stats`, and the `LANES` of `weighted_cosines`."""
    dislikes: Dislikes
    screening: Screening

    def __init__(self, workspace: Workspace) -> None:
        self.reader, self.items = workspace.derived(Reader), LocalIds(MOST_ITEMS)
        self.own, self.overlap, self.transitions = OwnItems(), Overlap(), Transitions()
        self.neighbours, self.popular = Neighbours(), PopularItems(workspace)
        self.text, self.dislikes = TextQuery(workspace), Dislikes(MOST_CANDIDATES)
        self.candidate_users = ItemUsers(MOST_CANDIDATES, MOST_CANDIDATES * USERS_A_CANDIDATE)
        self.allocate(MOST_ITEMS, "user_count")
        self.allocate(len(HALF_LIVES), "most_decayed")
        self.allocate(MOST_CANDIDATES * FIELDS, "candidate_stats")
        self.allocate(MOST_CANDIDATES * LANES, "candidate_cosines")
        self.screening = Screening(self.reader)

    def resize(self, users: int, items: int) -> None:
        self.items.resize(items)
        self.popular.resize(items)
        self.overlap.users.resize(users)
        self.dislikes.users.resize(users)


@inlined
def stats_of(sample: Sample, row: int) -> Floats:
    return sample.candidate_stats[row * FIELDS : (row + 1) * FIELDS]


@inner
def start_sample(sample: Sample, profile: Profile) -> None:
    """Round 1."""
    clear_histories(sample.neighbours.histories, sample.items)
    read_own_items(sample.own, sample.items, sample.reader, profile)


@inner
def fetch_sample(sample: Sample, profile: Profile) -> None:
    """Rounds 1 to 3: what the sources need."""
    reader, items, own, overlap = sample.reader, sample.items, sample.own, sample.overlap
    start_sample(sample, profile)
    want_popular(sample.popular, reader)
    if own.seeds:
        screen(sample.screening, int(items.code[own.seed[0]]), NO_SOURCE, 1.0)
    read_overlap(overlap, own, items, reader)
    choose_neighbours(sample.neighbours, own, overlap, reader)
    read_transitions(sample.transitions, own, items, overlap.users, reader)
    read_neighbours(sample.neighbours, own, overlap, items, reader)
    sample.counted = items.size
    for item in range(items.size):
        sample.user_count[item] = user_count(reader.workspace, items.code[item])
    read_totals(sample)
    _read_popular(sample)
    search_like_own(sample.text, own, items)


@inner
def read_totals(sample: Sample) -> None:
    workspace = sample.reader.workspace
    ratings, interactions = workspace.ratings, workspace.interactions
    pairs = ratings if ratings.count > interactions.count else interactions
    sample.log_usual_users = math.log(max(pairs.count, 1) / max(pairs.by_item.owners, 1))
    sample.usual_rating = usual_rating(workspace)
    sample.rating_range = workspace.high - workspace.low
    newest = newest_time(workspace)
    sample.is_past = sample.reader.time < newest - SESSION_PAUSE
    sample.stream_time = min(sample.reader.time, newest) if newest > -np.inf else sample.reader.time


@inner
def _read_popular(sample: Sample) -> None:
    popular, most, row = sample.popular, sample.most_decayed, stats_of(sample, 0)
    update_popular(popular, sample.reader)
    most[:] = 0
    for ranking in range(len(RANKED_HALF_LIVES)):
        for item in leaders_of(popular, ranking)[:MOST_POPULAR_READ]:
            read_stats(
                row, popular.stats, sample.reader, item, is_suspect_item(sample.screening, item)
            )
            for half_life in range(len(most)):
                users = decayed_users(row, half_life, sample.stream_time)
                most[half_life] = max(most[half_life], users)


@inner
def fetch_candidates(sample: Sample, candidates: Codes) -> None:
    """Round 4: what the features need of each of these items."""
    reader, stats, lists = sample.reader, sample.popular.stats, sample.candidate_users
    most_users = share_of(reader, USERS_A_CANDIDATE)
    for item in candidates:
        prefetch_users(reader, item, most_users)
        prefetch_stats(stats, reader, item)
    want_idle_users(reader, candidates, most_users)
    want_lists_for_stats(stats, reader, candidates)
    lists.count = 0
    for row, item in enumerate(candidates):
        read_users(lists, reader, item, most_users)
        read_stats(
            stats_of(sample, row), stats, reader, item, is_suspect_item(sample.screening, item)
        )
        if sample.text.examples:
            put_lanes(sample.candidate_cosines, row * LANES, weighted_cosines(sample.text, item))
    find_local_ids(lists, sample.overlap.users)
    read_dislikes(sample.dislikes, sample.own, sample.items, reader, sample.text.tfidf, candidates)
