"""The protocols for interactions: by hand, and that no method sees a test event."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest

import trustream
from tests.support.interactions import HOUR, METHODS, START, observed, rows, source, visits
from trustream.stream.events import Delete, Forget


class TestByHand:
    def test_next_item(self):
        data = source(rows("ay@5 ap@1 aq@2 bp@3 bx@4 cz@6 dq@7 dz@8"))
        taught, asked, row = observed(data, "next-item")
        assert (taught, asked) == ("ap aq bp cz dq", "a:pq b:p d:q")
        assert (row["count"], row["hit_rate"], row["mrr"]) == (3, 2 / 3, (1 + 1 / 2) / 3)
        assert row["ndcg"] == pytest.approx((1 + 1 / math.log2(3)) / 3)

    def test_sessions_that_start_after_the_cut_are_asked_step_by_step(self):
        # b's first session began before the cut, and a pause of 31 minutes ends it.
        data = source(rows("ap@0 aq@1 ap@2 bp@3 bq@10 br@11 cp@12 cx@13 cp@43 bq@42 by@44 dp@45"))
        taught, asked, row = observed(data, "session", test_share=2 / 3)
        assert (taught, asked) == ("ap aq ap bp", ":q :p :px")
        assert (row["hit_rate"], row["mrr"]) == (2 / 3, (1 + 1 / 2) / 3)

    def test_next_basket(self):
        data = source(rows("ap@1 ax@1 ap@2 ax@3 az@3 bp@1 bq@4 bx@4"))
        taught, asked, row = observed(data, "next-basket")
        assert (taught, asked, row["recall"]) == ("ap ax bp ap bq bx", "a:pxp", 1 / 2)

    def test_time_split(self):
        data = source(rows("ap@1 bp@2 dp@3 ax@4 az@4 cx@4 by@6 bq@7"))
        taught, asked, row = observed(data, "time-split", test_share=0.5)
        assert (taught, asked, row["recall"]) == ("ap bp dp", "a:p b:p", 1 / 2)

    def test_unordered_holds_out_every_interaction_with_a_drawn_item(self):
        data = source(rows(" ".join([f"a{item}" for item in "0123456789"] * 3) + " bp bq"))
        draws = [set(observed(data, "unordered", seed=seed)[0].split()) for seed in (0, 0, 1)]
        assert draws[0] == draws[1] != draws[2]
        assert len(draws[0]) == 8 + 2

    @pytest.mark.parametrize(
        ("train", "test", "learned"),
        [("ap ax bq", "ax ay", "ap bq"), ("ax@1 ax@2 ap@3 ap@4", "ax@2 ay@5", "ax ap ap")],
    )
    def test_what_is_in_both_given_files_is_only_tested(self, train, test, learned):
        taught, _, row = observed(source(rows(train)), None, test=source(rows(test)), shuffle=False)
        assert (taught, row["protocol"], row["recall"]) == (learned, "unordered", 1)

    def test_an_event_sent_again_under_its_id_counts_once(self):
        data = source(rows("ap@1 ax@2 ax@3"), ids=["1", "2", "2"])
        assert observed(data, "next-item")[0] == "ap"

    def test_a_dislike_is_no_right_answer_and_makes_nothing_popular(self, lists):
        actions = ["view", "meh", "view", "view", "meh"]
        data = source(rows("ap@1 ax@2 bq@3 by@4 cz@5"), actions=actions)
        settings = {"actions": {"meh": -1}}
        assert observed(data, "next-item", settings=settings)[1] == "b:q"
        trustream.evaluate(data, "popular", "next-item", settings=settings)
        assert lists["popular"] == [["p"]]

    def test_deleted_interactions_and_forgotten_users_are_left_out(self):
        removals = Delete("a", "z", START + HOUR), Forget("b", START + HOUR)
        data = source(rows("ap@1 ax@2 az@3 bp@4 bx@5"), *removals)
        assert observed(data, "next-item")[:2] == ("ap", "a:p")

    def test_without_times_the_files_order_counts_only_when_asked(self):
        data = source(rows("ap aq ap ax"))
        assert observed(data, "next-item", shuffle=False)[1] == "a:pqp"
        with pytest.raises(ValueError, match="needs times, or --no-shuffle"):
            observed(data, "next-item")

    @pytest.mark.parametrize(
        ("text", "seen", "mrr"),
        [
            ("ax@1 ap@2 ay@3", None, 1),
            ("ax@1 ap@2 ay@3", True, 1 / 2),
            ("ax@1 ax@2 ay@3", None, 1 / 2),
            ("ax@1 ax@2 ay@3", False, 1),
        ],
    )
    def test_seen_items_are_allowed_where_users_come_back(self, text, seen, mrr):
        assert observed(source(rows(text)), "next-item", seen=seen)[2]["mrr"] == mrr

    def test_the_default_method_holds_only_the_training_part_and_is_told_the_actions(
        self, monkeypatch
    ):
        asked = []

        def recommend(model, user, n, session, **_):
            asked.append(("".join(model.current_interactions().items), user, session))
            return []

        monkeypatch.setattr(trustream.Recommender, "recommend", recommend)
        data = source(rows("ap@1 aq@2 bp@3 bx@4"), actions=["view", "view", "cart", "view"])
        trustream.evaluate(data, "itbcf-plus", ["next-item", "session"], test_share=0.5)
        step = {"item": "p", "action": "cart"}
        assert asked == [("pp", "a", None), ("pp", "b", None), ("pq", None, [step])]

    def test_peers(self, lists):
        data = source(rows("ap@1 ap@2 ap@3 aq@4 ar@5 bs@6 cs@7 ds@8 br@9 az@10 bz@11"))
        trustream.evaluate(data, ["popular", "own-frequent"], "next-item", n=4)
        assert [lists[name][0] for name in lists] == [list("srpq"), list("prqs")]


def in_baskets(events):
    return [(user, item, time - time % 10) for user, item, time in events]


@pytest.mark.parametrize(
    ("protocol", "held_out", "arranged"),
    [
        ("next-item", np.s_[:, -1, -1], list),
        ("session", np.s_[:, -1, -1], list),
        ("next-basket", np.s_[:, -1], in_baskets),
        ("time-split", np.s_[:, -1], list),
    ],
)
def test_no_list_depends_on_a_test_event(lists, protocol, held_out, arranged):
    def lists_after_changing(part):
        items = np.random.default_rng(0).integers(10, size=(40, 5, 2)) * 2 + [0, 1]
        # Some become another known item, and some an item that training does not have.
        items[part] += 10
        # Every event comes twice, and in an order that puts the test first.
        data = source(arranged(visits(items))[::-1] * 2)
        trustream.evaluate(data, METHODS, protocol, seen=True, n=30)
        return dict(lists)

    first, other_test, other_training = map(
        lists_after_changing, (np.s_[:0], held_out, np.s_[:, 3])
    )
    for name in METHODS:
        assert len(first[name]) == 40
        assert first[name] == other_test[name], name
        assert first[name] != other_training[name], name


def test_als_finds_groups_of_taste_that_popularity_cannot():
    rng = np.random.default_rng(0)
    events = [
        (user, 100 * (user % 10) + item) for user in range(300) for item in rng.permutation(20)[:10]
    ]
    best, popular = trustream.evaluate(source(events), ["popular", "als"])
    assert (best["protocol"], best["method"]) == ("unordered", "als")
    assert best["recall"] > 0.6 > 0.2 > popular["recall"]


@pytest.mark.parametrize(
    ("arranged", "usual"),
    [(list, ["next-item", "session", "time-split"]), (in_baskets, ["next-basket", "time-split"])],
)
def test_the_usual_protocols_suit_the_data(arranged, usual):
    items = np.random.default_rng(0).integers(10, size=(9, 5, 2)) * 2 + [0, 1]
    results = trustream.evaluate(source(arranged(visits(items))), "popular")
    assert [row["protocol"] for row in results] == [*usual, "replay"]


def test_only_a_plain_run_samples_the_cases_and_says_so(monkeypatch):
    monkeypatch.setattr("trustream.consumers.evaluation.report.QUICK_CASES", 4)
    data = source(visits(np.random.default_rng(0).integers(20, size=(9, 5, 2))))
    assert "4 cases (of 9; --cases 0" in repr(trustream.evaluate(data, "popular"))
    for options in {"cases": 0}, {"protocols": "next-item"}:
        assert trustream.evaluate(data, "popular", **options)[0]["count"] == 9


def test_a_file_a_frame_and_the_command_give_the_same_figures(run):
    events = visits(np.random.default_rng(0).integers(10, size=(9, 5, 2)) * 2 + [0, 1])
    columns = dict(zip(("who", "sku", "timestamp"), zip(*events, strict=True), strict=True))
    pl.DataFrame(columns).write_csv("clicks.csv")
    expected = trustream.evaluate(source(events), METHODS, "session")
    for data in "clicks.csv", pl.DataFrame(columns), pd.DataFrame(columns):
        assert trustream.evaluate(data, METHODS, "session", columns="user=who") == expected
    printed = run(
        "evaluate", "clicks.csv", "--columns", "user=who", "--method", ",".join(METHODS), "--json"
    )
    found = {one["method"]: one["mrr"] for one in printed.json()["session"]["scores"]}
    assert found == {row["method"]: row["mrr"] for row in expected}
    assert "user = who" in printed.err


def test_a_line_of_items_keeps_its_order_and_its_repeats(tmp_path):
    (tmp_path / "lines.txt").write_text("a p q p x p\nb q x\n")
    options = {"columns": "user,items", "shuffle": False}
    assert observed(tmp_path / "lines.txt", None, **options)[1] == "a:pqpx b:q"
