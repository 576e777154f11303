"""The Python interface beside River, Surprise and rtrec. Each gives (our seconds, the peer's)."""

import contextlib
import io
import statistics
from collections.abc import Callable

import numpy as np
from river import reco

from trustream import Recommender

from .measuring import REPEATS, seconds, side_by_side
from .traffic import WARM, Traffic
from .workloads import as_rows, columns, long_tail, movielens, warm_model

CLOSING_QUERIES = 1_000
"""They end every ingest timing, so that work put off until the first read is counted."""


class _Events:
    """MovieLens 100K in each of the forms that callers give it in."""

    def __init__(self) -> None:
        table, rng = movielens("ml-100k"), np.random.default_rng(0)
        self.arrays = columns(as_rows(table))
        users, items = [f"user-{u}" for u in table.users], [f"item-{i}" for i in table.items]
        self.lists = users, items, table.ratings.tolist(), table.timestamps.tolist()
        contexts = [{"timestamp": time} for time in self.lists[3]]
        self.singles = list(zip(*self.lists[:3], contexts, strict=True))
        self.drawn = rng.integers(len(table), size=(2, CLOSING_QUERIES)).tolist()

    def asked(self, form: tuple | list) -> list[list]:
        """Users and items, drawn from the events."""
        return [[ids[row] for row in rows] for ids, rows in zip(form[:2], self.drawn, strict=True)]


def _beside_river(
    learn: Callable, method: str, as_text: bool, predict_first: bool = False
) -> list[float]:
    events = _Events()
    form = events.lists if as_text else events.arrays
    asked, pairs = events.asked(form), list(zip(*events.asked(events.lists), strict=True))

    def ours() -> None:
        model = Recommender(method=method)
        learn(model, form, events.singles)
        model.predict_many(*asked)

    def peer() -> None:
        model = reco.BiasedMF(n_factors=10, seed=0)
        for user, item, rating, _ in events.singles:
            if predict_first:
                model.predict_one(user, item)
            model.learn_one(user, item, rating)
        for pair in pairs:
            model.predict_one(*pair)

    warm_model()
    return [time / len(events.singles) for time in side_by_side(ours, peer)]


def learn_many(as_text: bool) -> list[float]:
    return _beside_river(lambda model, form, _: model.learn_many(*form), "itbcf-cb", as_text)


def learn_one() -> list[float]:
    def learn(model: Recommender, _: list, singles: list) -> None:
        for user, item, rating, context in singles:
            model.learn_one(user, item, rating, context)

    return _beside_river(learn, "itbcf-cb", True)


def predict_then_learn(method: str) -> list[float]:
    return _beside_river(lambda model, form, _: model.predict_then_learn(*form), method, True, True)


def long_tail_against_100k(method: str) -> list[float]:
    streams = columns(long_tail()), columns(as_rows(movielens("ml-100k")))
    Recommender(method=method).predict_then_learn(*(column[:5_000] for column in streams[0]))
    works = [
        lambda rows=rows: Recommender(method=method).predict_then_learn(*rows) for rows in streams
    ]
    times = side_by_side(*works, repeats=1)
    return [time / len(rows[0]) for time, rows in zip(times, streams, strict=True)]


def hold_out(name: str, methods: tuple[str, ...]) -> list[float]:
    """Our seconds for each method, then Surprise's; a seeded 8:2 split."""
    import pandas as pd
    import surprise

    rows = np.random.default_rng(0).permutation(as_rows(movielens(name)))
    test, train = np.split(rows, [len(rows) // 5])
    frame = pd.DataFrame(train[["user", "item", "rating"]])
    trainset = surprise.Dataset.load_from_df(frame, surprise.Reader()).build_full_trainset()
    testset, (users, items, _, times) = test[["user", "item", "rating"]].tolist(), columns(test)

    def ours(method: str) -> None:
        model = Recommender(method=method)
        model.learn_many(*columns(train))
        model.predict_many(users, items, times)

    def peer() -> None:
        options = {"name": "pearson", "user_based": True}
        surprise.KNNWithMeans(sim_options=options, verbose=False).fit(trainset).test(testset)

    warm_model()
    works = [lambda method=method: ours(method) for method in methods]
    return side_by_side(*works, peer, repeats=REPEATS if len(rows) < 500_000 else 1)


def recommend() -> list[float]:
    """Our median seconds for a rating and a top 10, and rtrec's for the top 10 alone."""
    import pandas as pd
    from rtrec.models import SLIM
    from rtrec.recommender import Recommender as Rtrec

    rows, model = as_rows(movielens("ml-100k")), warm_model()
    rows, arriving = rows[: -REPEATS * WARM], rows[-REPEATS * WARM :]
    model.learn_many(*columns(rows))
    traffic = Traffic(model, np.random.default_rng(0).choice(rows, len(arriving)), arriving)
    slim = Rtrec(SLIM(min_value=0, max_value=15, nn_feature_selection=50))
    frame = pd.DataFrame(rows).rename(columns={"time": "tstamp"})
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        slim.bulk_fit(frame[["user", "item", "tstamp", "rating"]], parallel=False)
    rounds = [
        (
            np.median(traffic.times(lambda user, _: model.recommend(user), WARM)),
            statistics.median(seconds(slim.recommend, user, top_k=10) for user in users.tolist()),
        )
        for users in np.split(traffic.asked["user"], REPEATS)
    ]
    return np.median(rounds, axis=0).tolist()
