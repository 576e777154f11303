"""The Python interface beside River, Surprise and rtrec. Each gives (our seconds, the peer's)."""

import contextlib
import io

import numpy as np
from river import reco

from trustream import Recommender
from trustream.methods.method import method_named
from trustream.state.derived.similarity import similarities

from .measuring import REPEATS, median_seconds, side_by_side
from .workloads import as_rows, ask_at_random, columns, movielens, random_pairs, warm_model


def _events() -> list[tuple[str, str, float, dict]]:
    return [(r.user, r.item, r.rating, {"timestamp": r.timestamp}) for r in movielens("ml-100k")]


def _river(events: list, predict_first: bool = False) -> reco.BiasedMF:
    model = reco.BiasedMF(n_factors=10, seed=0)
    if predict_first:
        for user, item, rating, _ in events:
            model.predict_one(user, item)
            model.learn_one(user, item, rating)
    else:
        for user, item, rating, _ in events:
            model.learn_one(user, item, rating)
    return model


def _beside_river(learn, method: str, predict_first: bool = False) -> list[float]:
    events, arrays = _events(), columns(as_rows(movielens("ml-100k")))
    pairs = [
        (event[0], other[1]) for event, other in zip(events[::100], events[::-100], strict=True)
    ]

    def ours() -> None:
        model = Recommender(method=method)
        learn(model, events, arrays)
        ask_at_random(model)

    def peer() -> None:
        model = _river(events, predict_first)
        for pair in pairs:
            model.predict_one(*pair)

    warm_model()
    return [time / len(events) for time in side_by_side(ours, peer)]


def learn_many() -> list[float]:
    return _beside_river(lambda model, _, arrays: model.learn_many(*arrays), "itbcf-cb")


def learn_one() -> list[float]:
    def learn(model: Recommender, events: list, _: list) -> None:
        for user, item, rating, context in events:
            model.learn_one(user, item, rating, context)

    return _beside_river(learn, "itbcf-cb")


def predict_then_learn(method: str) -> list[float]:
    return _beside_river(lambda model, _, arrays: model.predict_then_learn(*arrays), method, True)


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
    return side_by_side(*works, peer, repeats=REPEATS if len(rows) < 500_000 else 3)


def one_new_rating() -> list[float]:
    """A rating and a prediction, both for random pairs, beside computing everything anew."""
    arrays, model = columns(as_rows(movielens("ml-100k"))), warm_model(method="itbcf-cb")
    model.learn_many(*arrays)
    seeds, steps = iter(range(0, 100, 2)), 2_000

    def incremental() -> None:
        seed = next(seeds)
        writes, reads = random_pairs(model, steps, seed), random_pairs(model, steps, seed + 1)
        for written, asked in zip(writes, reads, strict=True):
            model.learn_one(*written, 4)
            model.predict_one(*asked)

    def recompute() -> None:
        fresh = Recommender()
        fresh.learn_many(*arrays)
        state, method = fresh.state, method_named(fresh.state, "itbcf-cb")
        for item in range(1, len(state.items)):
            method.trust.of_raters(item)
        users = np.arange(1, len(state.users), dtype=np.uint32)
        for user in users.tolist():
            similarities(state.user_rows, user, users, 2, 0, method.similarity, method.overlap)

    ours, full = side_by_side(incremental, recompute)
    return [ours / steps, full]


def recommend() -> list[float]:
    """Our median seconds for a top 10, then rtrec's, then River's; the same 300 users."""
    import pandas as pd
    from rtrec.models import SLIM
    from rtrec.recommender import Recommender as Rtrec

    rows, events, model = as_rows(movielens("ml-100k")), _events(), warm_model()
    model.learn_many(*columns(rows))
    slim, river = Rtrec(SLIM(min_value=0, max_value=15, nn_feature_selection=50)), _river(events)
    frame = pd.DataFrame(rows).rename(columns={"time": "tstamp"})
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        slim.bulk_fit(frame[["user", "item", "tstamp", "rating"]], parallel=False)
    users = [(user,) for user, _ in random_pairs(model, 300)]
    catalogue = {event[1] for event in events}
    works = (
        model.recommend,
        lambda user: slim.recommend(int(user), top_k=10),
        lambda user: river.rank(user, catalogue)[:10],
    )
    rounds = [[median_seconds(work, users) for work in works] for _ in range(REPEATS)]
    return np.median(rounds, axis=0).tolist()
