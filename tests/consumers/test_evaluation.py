"""The metrics and protocols, on values that can be checked by hand."""

import math
from dataclasses import replace

import numpy as np
import pytest

from trustream import Recommender
from trustream.consumers.evaluation import paper, peers
from trustream.consumers.evaluation.contenders import Arena
from trustream.consumers.evaluation.dataset import Dataset, counts_of, sum_before
from trustream.consumers.evaluation.lists import top_n
from trustream.consumers.evaluation.metrics import (
    Errors,
    Predictions,
    errors_of,
    interval_of,
    mean_errors,
    ndcg,
    recall,
)
from trustream.consumers.evaluation.plan import PEERS
from trustream.consumers.evaluation.ratings import hold_out, prequential, sweep
from trustream.consumers.evaluation.splits import given_split, last_fifth, random_split
from trustream.methods.names import DEFAULT_METHOD, METHODS
from trustream.stream.events import Delete, Forget, Item, Trust
from trustream.stream.source import Source
from trustream.stream.sources import read_source
from trustream.stream.synthetic.generator import generate
from trustream.stream.table import RatingTable
from trustream.stream.values import Scale

STARS = Scale(1, 5)


def table(text):
    """From words such as `ax4@10`: user, item, rating and, if it has one, time."""
    words = text.split()
    times = [float(word[4:] or "nan") for word in words]
    users, items, ratings = ([word[place] for word in words] for place in range(3))
    return RatingTable.of(users, items, list(map(int, ratings)), times, STARS)


def words(ratings):
    return " ".join(f"{one.user}{one.item}{one.rating:g}" for one in ratings)


def dataset(text, *others, shuffle=False, seed=0):
    source = Source("test", table(text), STARS, [(0, event) for event in others])
    return Dataset.of(source, seed, shuffle)


@pytest.fixture(scope="module")
def films():
    return Dataset.of(generate(3_000, users=100, items=120))


class TestMetrics:
    def test_errors(self):
        predicted = Predictions(np.array([3.0, 4, 1, 5]), np.array([True, True, True, False]))
        actual = np.array([3.0, 3, 3, 4])
        assert errors_of(predicted, actual) == Errors(4, 1.0, math.sqrt(6 / 4), 0.75)
        assert errors_of(predicted, actual, actual == 4) == Errors(1, 1.0, 1.0, 0.0)
        assert errors_of(predicted, actual, actual == 1) == Errors(0, None, None, None)

    def test_folds_count_the_same_whatever_their_size(self):
        folds = Errors(1, 1.0, 1.0, 1.0), Errors(9, 2.0, 3.0, 0.0), Errors(0)
        assert mean_errors(folds) == Errors(10, 1.5, 2.0, 0.5)

    @pytest.mark.parametrize(
        ("listed", "relevant", "n", "expected"),
        [
            ("abc", "a", 3, 1),
            ("abc", "c", 3, 1 / 2),
            ("abc", "z", 3, 0),
            ("abc", "ac", 3, (1 + 1 / 2) / (1 + 1 / math.log2(3))),
            ("ab", "abcde", 2, 1),
            ("a", "ab", 10, 1 / (1 + 1 / math.log2(3))),
            ("", "a", 10, 0),
        ],
    )
    def test_ndcg(self, listed, relevant, n, expected):
        assert ndcg(list(listed), set(relevant), n) == pytest.approx(expected)

    def test_recall_is_a_share_of_everything_relevant(self):
        assert recall(["a", "z"], set("abcd")) == 0.25

    def test_interval_uses_students_t(self):
        found, reach = interval_of([1, 2, 3]), 4.302653 / math.sqrt(3)
        assert (found.low, found.mean, found.high) == pytest.approx((2 - reach, 2, 2 + reach))


class TestDataset:
    def test_time_order_is_stable(self):
        assert words(dataset("ax1@2 bx2@1 cx3@2 dx4@1").ratings) == "bx2 dx4 ax1 cx3"

    def test_a_copy_of_a_row_is_dropped_and_an_edit_is_kept(self):
        assert words(dataset("ax1@1 bx2@1 ax1@1 ax5@2").ratings) == "ax1 bx2 ax5"

    @pytest.mark.parametrize("time", ["", "@7"])
    def test_rows_whose_times_give_no_order_are_shuffled_by_the_seed(self, time):
        text = " ".join(f"{user}{item}3{time}" for user in "abcd" for item in "wxyz")
        orders = [words(dataset(text, shuffle=True, seed=seed).ratings) for seed in (0, 0, 1)]
        assert orders[0] == orders[1] != orders[2]
        assert sorted(orders[0].split()) == words(dataset(text).ratings).split()
        assert orders[0].split() != sorted(orders[0].split())

    def test_a_shuffle_keeps_the_last_of_a_repeated_pair(self):
        assert sorted(words(dataset("ax1 bx2 ax5", shuffle=True).ratings).split()) == ["ax5", "bx2"]

    def test_removed_ratings_and_forgotten_users_are_left_out(self):
        removals = Trust("a", "b"), Trust("a", "c"), Delete("a", "y", 9), Forget("b", 9)
        data = dataset("ax1@1 ay2@2 bx3@3 cx4@4", *removals)
        assert (words(data.ratings), data.trust) == ("ax1 cx4", [Trust("a", "c")])

    def test_a_sample_keeps_whole_users(self, films):
        kept, everything = counts_of(films.sampled(1_000, 0).ratings.users), films.ratings.users
        assert 1_000 <= kept.sum() < 1_000 + kept.max()
        assert (kept[kept > 0] == counts_of(everything)[kept > 0]).all()

    def test_sum_before(self):
        codes, values = np.array([3, 0, 3, 3, 0]), np.array([1, 2, 4, 8, 16])
        assert sum_before(codes, values).tolist() == [0, 0, 1, 5, 2]


class TestSplits:
    def test_a_random_split_has_each_pair_once_with_its_newest_rating(self):
        pairs = [user + item for user in "abcde" for item in "wxyz"]
        ratings = dataset(" ".join(f"{pair}{r}@{r}" for r in (1, 2) for pair in pairs)).ratings
        splits = [random_split(ratings, 0.25, seed) for seed in (0, 0, 1)]
        train, test = words(splits[0].train).split(), words(splits[0].test).split()
        assert (len(test), sorted(train + test)) == (5, [f"{pair}2" for pair in pairs])
        assert words(splits[0].test) == words(splits[1].test) != words(splits[2].test)

    def test_the_last_fifth_rounds_down(self):
        sizes = {"a": 4, "b": 5, "c": 9, "d": 10}
        text = " ".join(f"{u}{i}3@{9 - i}" for u, size in sizes.items() for i in range(size))
        assert words(last_fifth(dataset(text).ratings).test) == "d13 b03 c03 d03"

    def test_a_pair_in_both_given_files_is_only_tested(self):
        split = given_split("given", dataset("ax1 ay2 bx3"), table("cz4 ay5"))
        assert (words(split.train), words(split.test)) == ("ax1 bx3", "cz4 ay5")

    def test_a_test_file_equal_to_the_training_file_is_refused(self):
        with pytest.raises(ValueError, match="no ratings to train on"):
            given_split("given", dataset("ax1 ay2"), table("ax1 ay2"))


class TestPrequential:
    def test_by_hand(self):
        # user-cf finds no neighbour: the scale's middle, the user's mean, the item's, the user's.
        [found] = prequential(Arena(dataset("ax5@1 ay2@2 bx4@3 by1@4")), ["user-cf"])
        assert found.overall == Errors(4, (2 + 3 + 1 + 3) / 4, math.sqrt(23 / 4), 0.0)
        assert found.curve == [(1, 2), (2, 3), (3, 1), (4, 3)]

    def test_a_user_or_item_is_cold_for_its_first_five_ratings(self):
        text = " ".join(f"a{i}3" for i in range(7)) + " " + " ".join(f"{u}03" for u in "bcdefg")
        [found] = prequential(Arena(dataset(text)), ["biases"])
        assert (found.cold_users.count, found.cold_items.count) == (5 + 6, 7 + 4)

    def test_biases_by_hand(self):
        predicted = peers.stream_biases(table("ax5 bx2 ay4"), STARS)
        assert predicted == pytest.approx([3, 5, 3.5 + 2 / 6])

    @pytest.mark.parametrize("name", [DEFAULT_METHOD, *PEERS])
    def test_no_prediction_sees_its_own_or_a_later_rating(self, films, name):
        values = films.ratings.ratings.copy()
        values[2_000:] = np.where(values[2_000:] == 1, 5, 1)
        changed = replace(films, ratings=replace(films.ratings, ratings=values))
        first, second = (Arena(data).stream(name).rating for data in (films, changed))
        assert first[:2_001] == pytest.approx(second[:2_001], abs=1e-9)
        assert first[2_001:] != pytest.approx(second[2_001:], abs=0.01)

    def test_a_long_stream_is_scored_as_one(self):
        data = Dataset.of(generate(21_000))
        expected = Recommender(method="user-cf").predict_then_learn(*data.ratings.columns())
        assert Arena(data).stream("user-cf").rating == pytest.approx(expected)

    @pytest.mark.parametrize(("stated", "known"), [(None, True), (3.5, True), (4.5, False)])
    def test_a_trust_statement_counts_only_from_its_time(self, stated, known):
        data = dataset("bx5@1 by1@2 az3@3 ax5@4 cx1@5", Trust("a", "b", timestamp=stated))
        predicted = Arena(data).stream("web-of-trust")
        assert (predicted.rating[3], predicted.covered[3]) == ((5, True) if known else (3, False))


class TestHoldOut:
    def test_by_hand(self):
        # a follows b's +2 on z to 5; c is unknown, and gets x's mean of 3.
        data = dataset("ax4 ay2 bx2 by1 bz5 bw4")
        split = given_split("given", data, table("az4 cx1"))
        [found] = hold_out(Arena(data), ["user-cf"], [split])
        assert found.overall == found.splits["given"] == Errors(2, 1.5, math.sqrt(2.5), 0.5)

    def test_rows_are_predicted_at_their_own_time_and_at_the_default_one(self, films):
        split, model = random_split(films.ratings, 0.2, 0), Recommender()
        model.ingest([*films.items, split.train])
        users, items, ratings, times = split.test.columns()
        [found] = hold_out(Arena(films), [DEFAULT_METHOD], [split])
        for errors, at in (found.overall, times), (found.default_time, None):
            assert errors.mae == pytest.approx(
                np.abs(model.predict_many(users, items, at) - ratings).mean()
            )

    def test_cold_means_under_five_ratings_in_training(self):
        data = dataset("a13 a23 a33 a43 a53 b13 b23 b33 b43")
        [found] = hold_out(Arena(data), ["biases"], [given_split("", data, table("a63 b55 c11"))])
        assert (found.cold_users.count, found.cold_users.mae, found.cold_items.count) == (2, 2, 3)

    def test_biases_by_hand(self):
        # By symmetry the items have no bias, and the users +-(2 + 2) / (2 + 3).
        train = table("ax5 ay5 bx1 by1")
        predicted = peers.fit_biases(train, STARS).predict(train)
        assert predicted.rating == pytest.approx(3 + np.array([4, 4, -4, -4]) / 5)

    @pytest.mark.parametrize("name", ["river-baseline", "river-biased-mf"])
    def test_weights_read_from_river_predict_as_river_does_on_any_scale(
        self, films, name, monkeypatch
    ):
        model, train = peers.river_model(name, 0), films.ratings
        monkeypatch.setattr(peers, "river_model", lambda *arguments: model)
        percent = replace(train, ratings=25 * (train.ratings - 1))
        found = peers.fit_river(name, percent, Scale(0, 100), 0).predict(train).rating
        own = list(map(model.predict_one, train.users.codes.tolist(), train.items.codes.tolist()))
        assert found == pytest.approx(25 * (np.clip(own, 1, 5) - 1))

    def test_a_sweep_changes_one_setting(self, films):
        splits, settings = [random_split(films.ratings, 0.2, 0)], {"trust_threshold": 0.4}
        points = sweep(Arena(films, settings), ["tbcf-cb"], splits, "epsilon", (0.5, 2))
        [fixed] = hold_out(Arena(films, settings | {"epsilon": 0.5}), ["tbcf-cb"], splits)
        assert points[0].errors == fixed.overall != points[1].errors


class TestTopN:
    def test_by_hand(self):
        # After 1 to 4, popularity lists x and then y. a liked x, b liked y, and c liked nothing.
        seen = " ".join(f"{user}{item}3" for user in "abc" for item in "1234")
        data = dataset(f"{seen} dx3 ex3 fx3 dy3 ey3 dz3 ax5 by4 cx3")
        found = top_n(Arena(data), ["popular"], 2)
        [scores] = found.scores
        assert (found.users, found.relevant_from) == (2, 4)
        assert scores.ndcg == pytest.approx((1 + 1 / math.log2(3)) / 2)
        assert (scores.recall, scores.catalogue_coverage) == (1, 2 / 7)
        assert top_n(Arena(data), ["popular"], 1).scores[0].recall == 0.5
        assert top_n(Arena(data), ["popular"], 2, least=3).users == 3

    def test_candidates_are_the_items_in_training_that_the_user_has_not_rated(self):
        details = [Item(item, tags=("drama",)) for item in "xn"] + [Item("y", hidden=True)]
        data = dataset("ax5 bx4 by3 bz2 cn1", *details)
        for name, contender in Arena(data).trained([*METHODS, *PEERS], data.ratings[:4]):
            assert sorted(contender.top(0, 10, math.nan)) == ["y", "z"], name

    def test_a_list_is_asked_for_at_the_users_last_training_time(self, monkeypatch):
        asked = []
        monkeypatch.setattr(Recommender, "recommend", lambda *_, at, **__: asked.append(at) or [])
        top_n(Arena(dataset("a13@1 a23@2 a33@3 a43@4 b13@5 a55@6")), ["popular"], 10)
        assert asked == [4]


class TestPaper:
    def test_table_1_has_the_papers_sparsities(self):
        printed = [0.9422, 0.9235, 0.9002, 0.8841, 0.8622, 0.8576, 0.8239]
        assert [shape.sparsity for shape in paper.TABLE_1] == pytest.approx(printed, abs=0.003)

    def test_subsets_have_the_tables_shapes(self, data):
        ratings = read_source(data / "ml-100k" / "u.data").ratings
        for shape in paper.TABLE_1:
            drawn = paper.subset(ratings, shape, 0)
            assert (len(set(drawn.users)), len(set(drawn.items)), len(drawn)) == shape

    def test_claims_are_paired_by_seed(self):
        # Seeds differ by far more than methods do, so only a paired test sees anything.
        by_seed, wobble = np.array([[0.7], [0.8], [0.9]]), np.array([1, -1, 0]) * 1e-4
        whole = by_seed + np.array([0.002, 0.001, 0.001, 0.001, 0.002, 0.001, 0])
        whole[:, :3] += wobble[:, None]
        sparsity = np.array([shape.sparsity for shape in paper.TABLE_1])
        subsets = whole[:, None, :] + sparsity[:, None]
        found = {one.claim: one for one in paper.claims(subsets, whole)}
        verdicts = [found[f"itbcf-{mode} beats tbcf-{mode}"].verdict for mode in ("ft", "wt", "cb")]
        assert verdicts == ["holds", "reversed", "not shown"]
        assert found["itbcf-ft beats tbcf-ft"].difference.mean == pytest.approx(0.001)
        assert found["TBCF errs less on sparser data"].difference.mean == pytest.approx(
            -np.ptp(sparsity)
        )
