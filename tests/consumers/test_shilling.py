"""The attacks are what they claim to be, and the default withstands them on real ratings."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

from tests.consumers.test_evaluation import STARS, dataset, words
from tests.support.campaigns import as_views, ordinary_ratings
from trustream.consumers.evaluation.attacks import FILLERS, Attacker
from trustream.consumers.evaluation.contenders import Arena
from trustream.consumers.evaluation.dataset import Dataset, counts_of
from trustream.consumers.evaluation.shilling import ATTACKS, INFORMED, Attack, shilling
from trustream.stream.sources import read_source
from trustream.stream.synthetic.generator import generate
from trustream.stream.values import DAY

METHODS = ["itbcf-plus", "itbcf-plus-no-trust"]


def dataset_of(events):
    with TemporaryDirectory() as folder:
        (path := Path(folder, "events.jsonl")).write_text("\n".join(map(json.dumps, events)))
        return Dataset.of(read_source(path))


@pytest.fixture(scope="module")
def films():
    return Dataset.of(generate(3_000, users=100, items=120))


@pytest.mark.parametrize("fillers", FILLERS)
def test_accounts_are_new_and_rate_the_target_within_the_time(films, fillers):
    real = films.ratings
    attacker = Attacker(real, STARS, np.random.default_rng(0))
    fake, next_fake = (attacker.attack(fillers, 7, 1, 10, DAY) for _ in range(2))
    assert len(set(zip(fake.users, fake.items, strict=True))) == len(fake)
    assert fake.ratings[fake.items.codes == 7].tolist() == [1] * 10
    assert set(fake.ratings) <= {1, 2, 3, 4, 5}
    assert not set(fake.users) & {*real.users, *next_fake.users}
    age = real.timestamps[-1] - fake.timestamps
    assert 0 <= age.min() < DAY / 2 < age.max() < 1.01 * DAY
    if fillers != "copies":
        assert set(counts_of(fake.users)) == {{"one-rating": 1, "popular": 21}.get(fillers, 30)}


def test_fillers_follow_the_kind_of_attack():
    real = dataset(" ".join(f"{user}x1 {user}y4 {user}t2" for user in "abcd") + " ex2 ey4 fx1")
    attacker = Attacker(real.ratings, STARS, np.random.default_rng(0))

    def given(fillers, item):
        fake = attacker.attack(fillers, real.ratings.items.names.index("t"), 5, 200, 0)
        return {word[-1] for word in words(fake).split() if word[-2] == item}

    assert given("one-rating", "x") == set()
    assert given("copies", "x") == {"1", "2"}
    assert given("average", "y") == given("popular", "y") == {"4"}
    assert given("bandwagon", "x") == {"5"}
    assert given("random", "y") == {"1", "2", "4"}


def test_shift_by_hand():
    data = dataset(" ".join(f"{user}t3 {user}x3" for user in "abcde") + " fx3")
    attacks = [Attack("one-rating", "push", 50, "minutes"), Attack("one-rating", "nuke", 5, "week")]
    found = shilling(Arena(data), ["popular", "biases"], 10, 5, attacks)
    push, peer, nuke, _ = found.scores
    assert found.targets == {"push": ["t"], "nuke": ["t"]}
    assert push.shift == pytest.approx((5 * 3 + 50 * 5 + 5 * (33 + 250) / 61) / (55 + 5) - 3)
    assert nuke.shift == pytest.approx((5 * 3 + 5 * 1 + 5 * (33 + 5) / 16) / (10 + 5) - 3)
    assert (push.hit_rate_before, push.hit_rate, nuke.hit_rate) == (1, 1, None)
    assert peer.shift > 0.2


def test_the_seed_decides_the_targets_and_the_attacks(films):
    first, again, other = (
        shilling(Arena(films, seed=seed), METHODS, 10, 2, ATTACKS[30:32]) for seed in (1, 1, 5)
    )
    assert first == again
    assert first.targets != other.targets


def test_slow_campaigns_are_tried_where_the_real_ratings_are_verified():
    events = ordinary_ratings()
    data, slow = dataset_of(events), [Attack("copies", "push", 80, "four months")]
    found = shilling(Arena(data), METHODS[:1], 10, 3, slow, slow)
    assert abs(found.verified[0].shift) < 0.2 < 0.8 < found.scores[0].shift
    assert found.planting == found.crowds == []


def test_interactions_meet_planting_and_real_crowds():
    data = dataset_of(as_views(ordinary_ratings()))
    found = shilling(Arena(data, {"auto_tune": False}), METHODS, 10, 5)
    assert found.scores == []
    for guarded, unguarded in zip(found.planting[::2], found.planting[1::2], strict=True):
        assert guarded.tried == 20
        assert max(guarded.in_sessions, guarded.in_similar) <= 2
        assert guarded.accounts < 200 or unguarded.in_similar == 20
    assert [one.counted for one in found.crowds] == [50] * 4 + [2_000] * 4


def test_the_command_reports_planting(run, tmp_path):
    views = as_views(ordinary_ratings(users=60, items=12))
    (tmp_path / "views.jsonl").write_text("\n".join(map(json.dumps, views)))
    arguments = "--protocol", "shilling", "--method", METHODS[0], "--html", tmp_path / "report.html"
    shown = run("evaluate", tmp_path / "views.jsonl", *arguments).out
    assert "Planting" in shown
    assert "Real crowds" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "columns"),
    [("ml-100k", None), ("ml-latest-small", None), ("ciaodvd", "user,item,-,-,rating,timestamp")],
)
def test_the_default_withstands_attacks_on_real_ratings(data, name, columns):
    real = Dataset.of(read_source(data / name, columns=columns))
    attacks = [attack for attack in ATTACKS if attack.kind in ("one-rating", "copies", "popular")]
    attacks += [Attack(INFORMED, "push", 200, "week")]
    found = shilling(Arena(real), METHODS, 10, 5, attacks)
    assert found.withheld < len(real.ratings) / 500
    for attack, guarded, unguarded in zip(
        attacks, found.scores[::2], found.scores[1::2], strict=True
    ):
        if attack.kind == INFORMED:
            assert guarded.shift == pytest.approx(unguarded.shift, abs=0.02)
        else:
            assert abs(guarded.shift) < (0.35 if attack.spread == "month" else 0.25), attack
        if attack.is_usual and attack.kind == "copies":
            assert abs(unguarded.shift) > 3 * abs(guarded.shift)
