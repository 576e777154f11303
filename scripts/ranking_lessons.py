"""The examples that the built-in weights are fitted on.

No lesson reads MovieLens 100K. From every other data set it first drops the test cases on which
accuracy is reported. It then holds out cases of the same kind from what is left, or draws them as
a model's own fit does.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.interaction_trials import MINUTE, trial_of
from trustream import Recommender, generate_shop
from trustream.consumers.evaluation.dataset import Dataset
from trustream.consumers.evaluation.lists import relevant_items
from trustream.consumers.evaluation.splits import last_fifth
from trustream.consumers.evaluation.trials import Splitter, Trial
from trustream.methods.lists.fetch.past import Past
from trustream.methods.lists.recommendations import profile_for
from trustream.methods.lists.scoring.cases import MOST_RECENT, CaseDrawer
from trustream.methods.lists.scoring.examples import Case, Examples, examples_of
from trustream.methods.lists.visitor import Visitor
from trustream.state.reading.workspace import Workspace, newest_time, query_time
from trustream.stream.sources import read_source
from trustream.stream.table import InteractionTable, RatingTable
from trustream.stream.values import DAY, Scale

Ask = tuple[Visitor, float, set[str]]
"""Whom for, when, and the right answers."""
Lesson = Callable[[Path], Examples]
"""Takes the folder that holds the data sets."""

HELD_OUT_SESSIONS, HELD_OUT_UNORDERED = 0.08, 0.17
PAGE_SIZES, SECONDS_A_PAGE = (1, 3, 2, 5), 30
DAYS, DAY_STEP = 211, 89
MOVIELENS_CASES = 450
SHOP_EVENTS = 100_000
STARS = Scale(1, 5)
CIAO_COLUMNS = "user,item,-,-,rating,timestamp"


def model_of(events: Sequence, scale: Scale = STARS, **settings) -> Recommender:
    model = Recommender(scale, auto_tune=False, **settings)
    model.ingest(events)
    return model


def answered(model: Recommender, asks: list[Ask], most: int, candidates=None) -> Examples:
    def cases(workspace: Workspace) -> Iterator[Case]:
        def codes(items) -> np.ndarray:
            return np.array(sorted(map(workspace.items.find, items)), np.uint32)

        allowed = candidates and codes(candidates)
        for place in np.random.default_rng(0).permutation(len(asks))[:most]:
            visitor, time, wanted = asks[place]
            time = query_time(workspace, time)
            profile = profile_for(workspace, visitor, time)
            yield Case(profile, time, visitor.repeats, codes(wanted), candidates=allowed)

    return model.state.read(lambda it: examples_of(it, cases(it), newest_time(it), np.float16))


def drawn(model: Recommender, most: int) -> Examples:
    """As the model's own fit would draw them."""

    def draw(workspace: Workspace) -> Examples:
        drawer = CaseDrawer(workspace, Past(workspace, 2 * MOST_RECENT), most)
        examples = examples_of(workspace, drawer.cases(), newest_time(workspace), np.float16)
        return examples._replace(weight=examples.weight / examples.weight.mean())

    return model.state.read(draw)


def of_trial(trial: Trial, most: int) -> Examples:
    asks = []
    for question, wanted, _ in trial.cases:
        session = [] if question.user else [(item, "view") for item in question.history]
        visitor = Visitor(question.user, {}, session, trial.allows_seen)
        asks.append((visitor, np.nan if question.at is None else question.at, wanted))
    return answered(model_of([*trial.items, trial.train]), asks, most, trial.candidates)


def splitter(events: InteractionTable, seen: bool) -> Splitter:
    return Splitter(events, np.ones(len(events), np.bool_), seen)


def timed(trial: Trial, time: float) -> Trial:
    """With one time for all events; or with none, which leaves only their order."""
    cases = [case._replace(question=case.question._replace(at=None)) for case in trial.cases]
    train = replace(trial.train, timestamps=np.full(len(trial.train), time))
    return replace(trial, train=train, cases=cases)


@cache
def training(data: Path, name: str) -> Trial:
    """A benchmark without its test."""
    return replace(trial_of(data, name), cases=[], later=None)


def split_anew(data: Path, name: str) -> Splitter:
    trial = training(data, name)
    return splitter(trial.train, trial.allows_seen)


def own_fit(name: str, most: int, data: Path, **settings) -> Examples:
    trial = training(data, name)
    return drawn(model_of([*trial.items, trial.train], **settings), most)


def early_news(share: float, most: int, data: Path) -> Examples:
    events = training(data, "deskdrop").train
    return drawn(model_of([events[: int(share * len(events))]]), most)


def generated_shop(most: int, time: float | None, data: Path, **settings) -> Examples:
    """Real views, carts and purchases come from one set alone. `time` replaces the events' own."""
    shop = generate_shop(SHOP_EVENTS)
    events = shop.interactions
    if time is not None:
        events = replace(events, timestamps=np.full(len(events), time))
    return drawn(model_of([*(shop.items if time is None else ()), events], **settings), most)


def sequences(name: str, most: int, data: Path, untimed: bool = False) -> Examples:
    trial = split_anew(data, name).next_item()
    return of_trial(timed(trial, np.nan) if untimed else trial, most)


def sessions(name: str, most: int, data: Path) -> Examples:
    return of_trial(split_anew(data, name).session(HELD_OUT_SESSIONS), most)


def unordered(name: str, most: int, time: float, seed: int, data: Path) -> Examples:
    events = plays(data) if name == "lastfm-plays" else training(data, name).train
    return of_trial(timed(splitter(events, False).unordered(HELD_OUT_UNORDERED, seed), time), most)


def plays(data: Path) -> InteractionTable:
    return read_source(
        data / "lastfm-plays/user_artists.dat.gz", columns="count=weight"
    ).interactions


def baskets(name: str, most: int, depth: int, data: Path) -> Examples:
    trial = split_anew(data, name).next_basket()
    for _ in range(depth - 1):
        trial = splitter(trial.train, True).next_basket()
    return of_trial(trial, most)


def papers_in_no_test(data: Path) -> InteractionTable:
    """The pairs that are in the training part of both the warm and the cold split."""
    events, cold = (
        training(data, "citeulike-warm").train,
        training(data, "citeulike-cold").candidates,
    )
    return events[~np.isin(np.array(list(events.items), object), np.array(cold, object))]


def papers(most: int, time: float, has_text: bool, data: Path) -> Examples:
    events = papers_in_no_test(data)
    items = training(data, "citeulike-warm").items if has_text else ()
    return drawn(model_of([*items, replace(events, timestamps=np.full(len(events), time))]), most)


def cold_papers(most: int, data: Path) -> Examples:
    events = papers_in_no_test(data)
    is_cold = np.random.default_rng(1).random(len(events.items.names)) < HELD_OUT_UNORDERED
    trial = splitter(events, False).for_users(is_cold[events.items.codes], "two articles")
    cold = [events.items.names[code] for code in np.flatnonzero(is_cold)]
    return of_trial(
        replace(trial, items=training(data, "citeulike-warm").items, candidates=cold), most
    )


def of_ratings(ratings: RatingTable, scale: Scale, fifths: int, most: int, besides=()) -> Examples:
    """Holds out each user's last fifth, so many times over."""
    for _ in range(fifths):
        split = last_fifth(ratings)
        assert split
        ratings = split.train
    last_time = np.full(len(ratings.users.names), np.nan)
    np.fmax.at(last_time, ratings.users.codes, ratings.timestamps)
    liked = relevant_items(split, scale.low + 0.75 * (scale.high - scale.low))
    asks = [
        (Visitor(ratings.users.names[user], {}, [], False), float(last_time[user]), wanted)
        for user, wanted in liked.items()
    ]
    return answered(model_of([*besides, ratings], scale), asks, most)


def rated(name: str, most: int, fifths: int, data: Path) -> Examples:
    """The last fifth is the test, so the cases come from those before it. 0 draws them."""
    source = read_source(data / name, columns=CIAO_COLUMNS if name == "ciaodvd" else None)
    found, besides = Dataset.of(source), [*source.items, *source.trust]
    if fifths:
        return of_ratings(found.ratings, found.scale, 1 + fifths, most, besides)
    return drawn(model_of([*besides, last_fifth(found.ratings).train], found.scale), most)


def movielens_in_order(parts: int, part: int, fifths: int, data: Path) -> Examples:
    """A part of MovieLens 1M's users, so that the fit meets communities of several sizes."""
    both = rated_in_order(data).filter(pl.col("user").cast(int) % parts == part)
    # People rate a page of films at a time, so pages of several sizes share a time.
    times = both["time"] // (MINUTE * PAGE_SIZES[part % len(PAGE_SIZES)]) * SECONDS_A_PAGE
    # The copy has only each user's order, so they come on days of their own.
    times += both["user"].cast(int) * DAY_STEP % DAYS * DAY
    table = RatingTable.of(both["user"], both["item"], both["rating"], times, STARS)
    films = read_source(data / "ml-1m-untimed").items if part % 2 else ()
    return of_ratings(table, STARS, fifths, MOVIELENS_CASES, films)


@cache
def rated_in_order(data: Path) -> pl.DataFrame:
    """The ratings of one copy of MovieLens 1M, with the times of the other. Its test has none."""
    given = read_source(data / "ml-1m-untimed").ratings
    ratings = pl.DataFrame(
        {"user": given.users.codes, "item": list(given.items), "rating": given.ratings}
    ).filter(pl.len().over("item") >= 5)
    trial = trial_of(data, "ml-1m-sequences")
    rows = [*zip(trial.train.users, trial.train.items, trial.train.timestamps, strict=True)]
    rows += [(question.user, *wanted, None) for question, wanted, _ in trial.cases]
    order = pl.DataFrame(rows, ["user", "item", "time"], orient="row")
    both = matched(order).drop("item").join(matched(ratings), ["user_key", "item_key"])
    return both.drop_nulls().sort("time", "user", "item")


def matched(pairs: pl.DataFrame) -> pl.DataFrame:
    """The copies number users and items differently, so each gets a key from its neighbours'."""
    pairs = pairs.with_columns(user_key=pl.lit(1, pl.UInt64))
    for own, other in 3 * [("item", "user"), ("user", "item")]:
        key = (pl.col(f"{other}_key").hash() // 2**20).sum().over(own)
        pairs = pairs.with_columns(key.alias(f"{own}_key"))
    return pairs


def _of_amazon(name: str) -> list[Lesson]:
    return [
        partial(sequences, name, 30_000),
        partial(sequences, name, 3_000, untimed=True),
        partial(own_fit, name, 8_000),
    ]


LESSONS: dict[str, list[Lesson]] = {
    "amazon-beauty": _of_amazon("amazon-beauty"),
    "amazon-sports": _of_amazon("amazon-sports"),
    "ml-1m-sequences": [
        partial(sequences, "ml-1m-sequences", 6_040),
        partial(sequences, "ml-1m-sequences", 1_000, untimed=True),
        partial(own_fit, "ml-1m-sequences", 3_000),
        *(partial(movielens_in_order, 4, part, 1) for part in range(4)),
        *(partial(movielens_in_order, 7, part, 2) for part in range(7)),
    ],
    "diginetica": [partial(sessions, "diginetica", 14_000), partial(own_fit, "diginetica", 3_000)],
    "yoochoose64": [
        partial(sessions, "yoochoose64", 9_000),
        partial(own_fit, "yoochoose64", 3_000),
    ],
    "gowalla": [
        partial(unordered, "gowalla", 7_000, 0.0, 0),
        partial(unordered, "gowalla", 20_000, np.nan, 1),
    ],
    "lastfm-plays": [
        partial(unordered, "lastfm-plays", 600, 0.0, 0),
        partial(unordered, "lastfm-plays", 600, np.nan, 1),
    ],
    "online-retail": [
        *(partial(baskets, "online-retail", 2_000, depth) for depth in (1, 2)),
        partial(own_fit, "discovery-june", 3_000),
    ],
    "deskdrop": [partial(early_news, share, 2_500) for share in (0.02, 0.06, 0.3, 0.6, 1)],
    "taobao": [
        partial(own_fit, "taobao", 3_000),
        partial(own_fit, "taobao", 8_000, goal="purchase"),
        partial(own_fit, "taobao-one-time", 3_000),
        partial(own_fit, "taobao-one-time", 8_000, goal="purchase"),
    ],
    "tafeng": [partial(baskets, "tafeng", 3_000, 1), partial(own_fit, "tafeng", 3_000)],
    "citeulike-t": [
        partial(papers, 4_000, np.nan, True),
        partial(papers, 1_500, np.nan, False),
        partial(papers, 1_500, 0.0, False),
        partial(cold_papers, 2_500),
    ],
    "ml-latest-small": [
        *(partial(rated, "ml-latest-small", 700, fifths) for fifths in (1, 2, 3, 4, 5)),
        partial(rated, "ml-latest-small", 2_000, 0),
    ],
    "ml-1m-untimed": [partial(rated, "ml-1m-untimed", 6_040, 1)],
    "generated-shop": [
        partial(generated_shop, 1_500, None),
        partial(generated_shop, 700, np.nan),
        partial(generated_shop, 700, 0.0),
    ],
    "filmtrust": [partial(rated, "filmtrust", 800, 1)],
    "ciaodvd": [partial(rated, "ciaodvd", 2_500, 1), partial(rated, "ciaodvd", 1_500, 0)],
}
