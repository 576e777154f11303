"""The simple rules, against their definitions written out slowly."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pytest

import trustream
from tests.support.interactions import HOUR, START, rows, source
from trustream.consumers.evaluation import simple_rules
from trustream.consumers.evaluation.decayed_counts import DecayedCounts
from trustream.consumers.evaluation.simple_rules import (
    SIMPLE_RULES,
    ItemKnn,
    OwnDecayed,
    RecentPopular,
)
from trustream.consumers.evaluation.trials import Question, Splitter, Trial
from trustream.stream.table import InteractionTable


def table(events):
    users, items, times = zip(*sorted(events, key=lambda event: event[2]), strict=True)
    return InteractionTable.of(users, items, None, times)


def splitter(events, seen):
    return Splitter(table(events), np.ones(len(events), bool), seen)


@pytest.fixture(scope="module")
def events():
    rng = np.random.default_rng(0)
    columns = rng.integers(30, size=600), rng.geometric(0.08, 600), rng.integers(60, size=600)
    return [(f"u{u}", f"i{i}", START + HOUR * int(t)) for u, i, t in zip(*columns, strict=True)]


def assert_best(listed, scores):
    """Rounding may order equal scores either way."""
    assert len(set(listed)) == len(listed) == 5
    assert [scores[item] for item in listed] == pytest.approx(sorted(scores.values())[:-6:-1])


@pytest.mark.parametrize("seen", [False, True])
def test_recent_popular_decays_each_users_first_interaction_or_all(events, seen, monkeypatch):
    monkeypatch.setattr(simple_rules, "best_half_life", lambda *_: 4 * HOUR)
    trial = splitter(events, seen).replay(0.3)
    rule, learned = RecentPopular(trial), 0
    for question, _, _ in trial.cases:
        rule.learn(trial.later[learned : question.known])
        learned, scores, met = question.known, Counter(), set()
        for user, item, time in sorted(events, key=lambda event: event[2]):
            if time < question.at and (seen or (user, item) not in met):
                scores[item] += 0.5 ** ((question.at - time) / (4 * HOUR))
            met.add((user, item))
        for item in () if seen else question.history:
            del scores[item]
        assert_best(rule.listed(question, 5), scores)


def test_decayed_counts_can_be_asked_for_an_earlier_time():
    counts = DecayedCounts(table(rows("ap@0 bp@60 aq@120")), HOUR)
    assert counts.at(np.inf).tolist() == [0.75, 1]
    assert counts.at(START + HOUR).tolist() == [1.5, 0]


def test_the_half_life_is_short_where_fashions_change_and_long_where_they_do_not():
    rng = np.random.default_rng(0)

    def half_life(drift):
        minutes = np.arange(6_000)
        items = rng.geometric(0.05, len(minutes)) + (drift * minutes).astype(int)
        events = zip(minutes.tolist(), items.tolist(), (START + 60 * minutes).tolist(), strict=True)
        return RecentPopular(splitter(list(events), True).replay(0.2)).half_life

    assert half_life(drift=0.1) <= HOUR < 24 * HOUR <= half_life(drift=0)


def test_own_decayed_adds_three_times_the_mean_to_the_users_own_frequency(events):
    trial = splitter(events, True).next_basket()
    baskets, own = defaultdict(lambda: defaultdict(list)), defaultdict(Counter)
    for one in trial.train:
        baskets[one.user][one.timestamp].append(one.item)
    for user, by_time in baskets.items():
        for back, time in enumerate(sorted(by_time, reverse=True)):
            for item in by_time[time]:
                own[user][item] += 0.9**back
    rule, total = OwnDecayed(trial), sum(own.values(), Counter())
    for question, _, _ in trial.cases:
        scores = {item: own[question.user][item] + 3 * total[item] / len(own) for item in total}
        assert_best(rule.listed(question, 5), scores)


@pytest.mark.parametrize("neighbours", [6, 100])
def test_item_knn_sums_the_cosines_of_the_nearest(events, neighbours, monkeypatch):
    monkeypatch.setattr(simple_rules, "NEIGHBOURS", neighbours)
    monkeypatch.setattr(simple_rules, "_BLOCK", 7)
    pairs = {(user, item) for user, item, _ in events}
    sizes, users = Counter(user for user, _ in pairs), defaultdict(set)
    for user, item in pairs:
        users[item].add(user)

    def cosine(own, other):
        shared = sum(sizes[user] ** -0.5 for user in users[own] & users[other])
        return shared / len(users[own]) ** 0.7 / len(users[other]) ** 0.3

    history, scores = ["i1", "i5", "i9"], Counter()
    for own in history:
        alike = Counter({other: cosine(own, other) for other in users if other != own})
        scores.update(dict(alike.most_common(neighbours)))
    rule = ItemKnn(Trial(table(events), (), True))
    assert_best(rule.listed(Question(None, np.array([*history, "i1", "new"], object)), 5), scores)


@pytest.mark.parametrize("name", SIMPLE_RULES)
def test_a_rule_keeps_to_the_candidates_and_fills_its_list(events, name):
    trial = replace(splitter(events, True).next_item(), candidates=["i1", "i2", "i3", "i4"])
    rule = SIMPLE_RULES[name](trial)
    for question, _, _ in trial.cases:
        assert sorted(rule.listed(question._replace(exclude=["i2"]), 5)) == ["i1", "i3", "i4"]


@pytest.mark.parametrize("name", SIMPLE_RULES)
@pytest.mark.parametrize("history", [[], ["new"], ["new", "p", "other"]])
def test_a_session_may_be_empty_or_hold_unknown_items(name, history):
    rule = SIMPLE_RULES[name](Trial(table(rows("ap@1 bp@2 bq@3")), (), False))
    listed = rule.listed(Question(None, np.array(history, object)), 5)
    assert set(listed) == {"p", "q"} - set(history)


def test_with_only_dislikes_in_training_the_peers_list_nothing():
    data = source(rows("ap@1 bp@2 ax@3 bx@4"), actions=["dislike", "dislike", "view", "view"])
    results = trustream.evaluate(data, [*SIMPLE_RULES, "als"], "time-split", test_share=0.5)
    assert [row["catalogue_coverage"] for row in results] == [0] * 6


@pytest.mark.parametrize("name", ["own-frequent", "own-decayed", "item-knn"])
def test_a_users_dislike_does_not_speak_for_the_item_or_its_like(name, lists):
    text = "bp@1 cp@1 dp@1 ep@1 fx@1 fq@1 gx@1 gq@1 ax@2 ax@3 az@4"
    data = source(rows(text), actions=["view"] * 8 + ["dislike", "dislike", "view"])
    [row] = trustream.evaluate(data, name, "time-split", test_share=0.05, n=1, seen=True)
    assert (row["count"], lists[name]) == (1, [["p"]])


@pytest.mark.parametrize(
    ("text", "idle"),
    [
        ("ap@1 ap@2 bq@3 aq@4", set()),
        ("ap@1 ax@2 bq@3 aq@4", {"own-frequent", "own-decayed"}),
        ("ap aq ax ay az bp", {"own-frequent", "own-decayed", "recent-popular"}),
    ],
)
def test_the_usual_peers_are_all_the_rules_that_can_differ_from_popular(text, idle):
    results = trustream.evaluate(source(rows(text)), None, "next-item" if "@" in text else None)
    assert SIMPLE_RULES.keys() - {row["method"] for row in results} == idle
