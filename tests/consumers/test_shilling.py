"""The attacks are what they claim to be, and the default withstands them on real ratings."""

import numpy as np
import pytest

from tests.consumers.test_evaluation import STARS, dataset, words
from trustream.consumers.evaluation.attacks import FILLERS, Attacker
from trustream.consumers.evaluation.contenders import Arena
from trustream.consumers.evaluation.dataset import Dataset, counts_of
from trustream.consumers.evaluation.shilling import ATTACKS, INFORMED, Attack, shilling
from trustream.stream.sources import read_source
from trustream.stream.synthetic.generator import generate
from trustream.stream.values import DAY

METHODS = ["itbcf-plus", "itbcf-plus-no-trust"]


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
