"""Scores lists: do they hold what their users went on to choose?"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import starmap

import numpy as np
from msgspec import Struct

from ...stream.table import Floats, InteractionTable, RatingTable
from .contenders import Arena
from .dataset import Dataset, Integers, rows_by_user
from .listers import Lister, als, lister_named
from .metrics import Lead, lead_of, ndcg, recall, reciprocal_rank
from .plan import UnsuitedDataError
from .splits import Split, last_fifth
from .trials import Question, Trial

_CURVE_POINTS = 10


class ListScores(Struct):
    method: str
    ndcg: float
    recall: float
    hit_rate: float
    mrr: float
    precision: float
    catalogue_coverage: float
    """The share of the learned items that are in somebody's list."""
    lead: Lead | None = None
    """In nDCG. Only the best method has one."""


class TopN(Struct):
    n: int
    relevant_from: float
    users: int
    """Those with a relevant test rating."""
    scores: list[ListScores]


class TrialScores(Struct):
    n: int
    learned: int
    cases: int
    sampled_from: int | None
    allows_seen: bool
    scores: list[ListScores]
    half_life_hours: float | None = None
    """What `recent-popular` chose. None if it did not run, or did best with no decay."""
    trained_once: list[str] = []
    """In a replay, the methods that did not learn as it went."""
    curves: dict[str, list[float]] = {}
    """In a replay, each method's nDCG in equal parts of the cases, oldest first."""


@dataclass
class Scoreboard:
    """The methods' lists for the same cases."""

    arena: Arena
    catalogue: set[str]
    """The items that are learned."""
    wanted: Sequence[set[str]]
    askers: Integers
    n: int
    scores: list[ListScores] = field(default_factory=list)
    gains: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, arena: Arena, trial: Trial, n: int) -> "Scoreboard":
        wanted, askers = zip(*(case[1:] for case in trial.cases), strict=True)
        later = trial.later.items.uses() if trial.later else {}
        return cls(arena, {*trial.train.items.uses(), *later}, wanted, np.array(askers), n)

    def add(self, name: str, lists: Iterable[list[str]]) -> ListScores:
        rows, shown = [], set[str]()
        with self.arena.progress(f"Top {self.n}: {name}", len(self.wanted)) as advance:
            for listed, wanted in zip(lists, self.wanted, strict=True):
                rank = reciprocal_rank(listed, wanted)
                gain, right = ndcg(listed, wanted, self.n), len(wanted.intersection(listed))
                rows.append((gain, recall(listed, wanted), rank > 0, rank, right / self.n))
                shown.update(listed)
                advance(1)
        measures = np.array(rows)
        self.gains[name] = measures[:, 0]
        coverage = len(shown & self.catalogue) / len(self.catalogue)
        gain, found, hits, rank, precision = measures.mean(axis=0).tolist()
        self.scores.append(ListScores(name, gain, found, hits, rank, precision, coverage))
        return self.scores[-1]

    def with_lead(self) -> list[ListScores]:
        if len(self.scores) > 1:
            best, second, *_ = sorted(self.scores, key=lambda one: -one.ndcg)
            parts = self.gains[best.method] - self.gains[second.method]
            best.lead = lead_of(second.method, best.ndcg - second.ndcg, parts, self.askers)
        return self.scores


def lists_of(lister: Lister, trial: Trial, n: int) -> Iterator[list[str]]:
    learned = 0
    for question, _, _ in trial.cases:
        if trial.later and lister.learn and question.known > learned:
            lister.learn(trial.later[learned : question.known])
            learned = question.known
        yield lister.listed(question, n)


def score_trial(
    arena: Arena, methods: Sequence[str], whole: Trial, n: int, most_cases: int | None = None
) -> TrialScores:
    trial = whole.sampled(most_cases, arena.seed) if most_cases else whole
    board = Scoreboard.of(arena, trial, n)
    cases, all_cases = len(trial.cases), len(whole.cases)
    sampled_from = all_cases if all_cases > cases else None
    found = TrialScores(n, len(trial.train), cases, sampled_from, trial.allows_seen, [])
    for name in methods:
        with arena.progress(f"Learning: {name}", 1):
            lister = lister_named(name, arena, trial)
        board.add(name, lists_of(lister, trial, n))
        if lister.half_life and lister.half_life < np.inf:
            found.half_life_hours = lister.half_life / 3_600
        if trial.later:
            parts = np.array_split(board.gains[name], min(_CURVE_POINTS, cases))
            found.curves[name] = [float(part.mean()) for part in parts]
            if lister.learn is None:
                found.trained_once.append(name)
    found.scores = board.with_lead()
    return found


def top_n(arena: Arena, methods: Sequence[str], n: int, least: float | None = None) -> TopN:
    split, least, relevant = top_n_cases(arena.data, least)
    last_time = np.full(len(split.train.users.names), np.nan)
    np.fmax.at(last_time, split.train.users.codes, split.train.timestamps)
    questions = [(user, n, float(last_time[user])) for user in relevant]
    catalogue = set(split.train.items.uses())
    board = Scoreboard(arena, catalogue, list(relevant.values()), np.array(list(relevant)), n)
    for name, contender in arena.trained([name for name in methods if name != "als"], split.train):
        board.add(name, starmap(contender.top, questions))
    if "als" in methods:
        board.add("als", _als_lists(split.train, relevant, n, arena.seed))
    return TopN(n, least, len(relevant), board.with_lead())


def _als_lists(train: RatingTable, users: Iterable[int], n: int, seed: int) -> Iterator[list[str]]:
    """Every rating is an interaction to it, whatever its value."""
    lister = als(Trial(InteractionTable.of(train.users, train.items), (), False), seed).listed
    items, rows = np.array(list(train.items), object), rows_by_user(train)
    return (lister(Question(train.users.names[user], items[rows[user]]), n) for user in users)


def top_n_cases(data: Dataset, least: float | None) -> tuple[Split, float, dict[int, set[str]]]:
    least = _top_quarter(data) if least is None else least
    split = last_fifth(data.ratings)
    if not (split and (relevant := relevant_items(split, least))):
        raise UnsuitedDataError(
            f"needs a user with five ratings and, in the last fifth, one of {least:g} or more"
        )
    return split, least, relevant


def relevant_items(split: Split, least: float) -> dict[int, set[str]]:
    """By user code, the test items rated `least` or more."""
    liked, relevant = split.test[split.test.ratings >= least], defaultdict(set)
    for user, item in zip(liked.users.codes.tolist(), liked.items, strict=True):
        relevant[user].add(item)
    return dict(relevant)


def _top_quarter(data: Dataset) -> float:
    """The lowest rating given in the scale's top quarter: 4, of whole or half stars up to 5."""
    low, high = data.scale
    ratings = data.ratings.ratings
    return float(ratings[ratings >= low + 0.75 * (high - low)].min(initial=high))
