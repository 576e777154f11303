"""The default method's prediction, computed from scratch in the plainest way.

Of the product it reads only the file of fitted constants.
"""

import json
import math
from collections import namedtuple
from functools import reduce
from operator import xor
from pathlib import Path
from statistics import fmean

from tests.oracles.bursts import BurstOracle, spread_over
from tests.oracles.paper import TIE, Oracle
from tests.oracles.social import ContentOracle, TrustOracle
from tests.oracles.world import lot


def salted(name, salt):
    bits = (lot(name) * 0x2545F4914F6CDD1D ^ salt) % 2**63
    bits = (bits ^ bits >> 31) * 0x5851F42D4C957F2D % 2**64
    return (bits ^ bits >> 32) % 2**63


FITTED = json.loads(
    (Path(__file__).parent.parent.parent / "methods" / "blend" / "weights.json").read_text()
)
Entry = namedtuple("Entry", "partner rating z b e size overlap pearson sim affinity")
HALF_AGES = {"last-seconds": 8, "last-minute": 60, "this-sitting": 1e3, "this-season": 5e6}


def squash(size, half):
    return size / (size + half)


def covariation(xs, ys):
    x_mean, y_mean = mean_or_0(xs), mean_or_0(ys)
    return sum((x - x_mean) * (y - y_mean) for x, y in zip(xs, ys, strict=True))


def mean_or_0(values):
    return fmean(values) if values else 0.0


def gated(terms, signals):
    hidden = [
        max(offset + sum(FITTED["signals"][name][k] * size for name, size in signals.items()), 0)
        for k, offset in enumerate(FITTED["hidden_offsets"])
    ]
    assert (signals.keys(), terms.keys()) == (FITTED["signals"].keys(), FITTED["terms"].keys())
    total = 0
    for name, term in terms.items():
        opening = sum(map(math.prod, zip(hidden, FITTED["terms"][name], strict=True)))
        opening += FITTED["term_offsets"][name]
        centre = 0 if name.endswith(("expectation", "fame-slope", "skew")) else 1
        total += term * (centre + opening / math.hypot(1, opening))
    return total


class BlendOracle(Oracle):
    def __init__(self, world, **settings):
        super().__init__(world.ratings, **settings)
        self.world, self.times = world, world.times
        self.bursts = BurstOracle(world, **settings)
        self.content, self.social = ContentOracle(world, **settings), TrustOracle(world, **settings)
        if values := list(world.ratings.values()):
            self.mean, self.scatter = fmean(values), covariation(values, values)
            self.prior = 10 * ((self.scale[1] - self.scale[0]) / 4) ** 2
            self.spread = math.sqrt((self.scatter + self.prior) / (len(values) + 10))

    def z(self, rating):
        return (rating - self.mean) / self.spread

    def entry(self, partner, rating, theirs, pairs, target, population, unseen=1):
        """`pairs` are the shared ratings, the target's first; `target` is its count and mean."""
        size, z, (target_size, target_mean) = len(theirs), self.z(rating), target
        b = (sum(map(self.z, theirs.values())) - z) / (size - 1 + 3)
        own_mean = fmean(theirs.values())
        xx = sum((x - target_mean) ** 2 for x, _ in pairs)
        yy = sum((y - own_mean) ** 2 for _, y in pairs)
        xy = sum((x - target_mean) * (y - own_mean) for x, y in pairs)
        is_defined = len(pairs) >= self.min_overlap and xx > TIE and yy > TIE
        pearson = xy / math.sqrt(xx * yy) if is_defined else 0
        sim = pearson * squash(len(pairs), 25)
        sim *= abs(sim) > TIE
        variances = [(n + 3) * (population + 1 - n) for n in (target_size, size)]
        excess = max(min(len(pairs) * unseen, size) * (population + 1) - target_size * size, 0)
        affinity = excess / math.sqrt(math.prod(variances))
        return Entry(partner, rating, z, b, z - b, size, len(pairs), pearson, sim, affinity)

    def sides(self, user, item, uses_trust):
        """The user's side, the item's, the raters who are compared, and how many are kept."""
        own = {j: self.ratings[user, j] for j in self.bursts.histories[user][-1024:]}
        holders = self.bursts.holders[item]
        kept = self.bursts.kept(item) if uses_trust else holders
        averaged = kept if len(kept) == len(holders) else spread_over(kept, 4096)
        item_mean = mean_or_0([one.value / 100 for one in averaged])
        pool = kept[-4096:]
        share = 1 if len(pool) <= 640 else 600 / len(pool)
        salt = reduce(xor, map(lot, own), 0)
        drawn = [one.user for one in pool if salted(one.user, salt) <= share * 2**63][:640]
        given = {rater: self.ratings[rater, item] for rater in drawn}
        sizes = {it: len(self.of_user[it]) for it in given if len(self.of_user[it]) <= 5_000}
        total, compared, spent = sum(sizes.values()), set(), 0
        for rater, size in sizes.items():
            if total <= 70_000 or salted(rater, salt) <= share * 54_000 / total * 2**63:
                spent += size
                compared |= {rater} if spent <= 70_000 else set()

        rated, raters, unseen = [], [], len(kept) / max(len(compared), 1)
        for j, rating in own.items():
            theirs, target = self.of_item[j], (len(kept), item_mean)
            pairs = [(given[p], theirs[p]) for p in compared & theirs.keys() if j != item]
            rated.append(self.entry(j, rating, theirs, pairs, target, len(self.of_user), unseen))
        target = len(own), mean_or_0(self.of_user.get(user, {}).values())
        error = (mean_or_0(given.values()) - item_mean) / self.spread
        for p, rating in given.items():
            theirs = self.of_user[p]
            shared = own.keys() & theirs.keys() if p in compared and p != user else ()
            pairs = [(own[j], theirs[j]) for j in shared]
            x = self.entry(p, rating, theirs, pairs, target, len(self.of_item))
            raters.append(x._replace(z=x.z - error, e=x.e - error))
        return rated, raters, compared, len(kept)

    def rated_views(self, rated, user, item, at, kept):
        def age(x):
            return abs(at - self.times[user, x.partner])

        def like(x):
            fade = max(1 - kept / 100, 0) * (x.partner != item)
            return fade and 4 * fade * self.content.likeness(item, x.partner) ** 2

        return {
            "similar-items": [30 * max(x.sim, 0) ** 3 for x in rated],
            "co-rated": [5 * x.affinity**2 for x in rated],
            "close-items": [5 * max(x.affinity + 0.7 * x.sim, 0) ** 4 for x in rated],
            "like-items": [like(x) for x in rated],
            "recent-co-rated": [10 * x.affinity**2 / (1 + age(x) / 300) for x in rated],
            **{
                name: [1 / (1 + (age(x) / half) ** 2) for x in rated]
                for name, half in HALF_AGES.items()
            },
        }

    def rater_views(self, raters, rated, user, compared):
        chance = sum(x.size for x in rated) / len(self.ratings)

        def plausible(x):
            foreseen = x.size * chance / (1 + chance + x.size * chance / max(len(rated), 1))
            return squash((0.8 * (x.overlap + 1) / (foreseen + 1)) ** 4, 1)

        circle, fade = self.social.near(user), max(1 - len(rated) / 50, 0)
        return {
            "plausible": [plausible(x) * (x.partner in compared) for x in raters],
            "similar-users": [30 * max(x.sim, 0) ** 3 for x in raters],
            "close-users": [2 * max(x.affinity + 0.7 * x.sim, 0) ** 2 for x in raters],
            "circle": [fade * circle.get(x.partner, 0) for x in raters],
        }

    def add_views(self, name, side, views):
        def add(name, weights, usual_e, usual_b, prior):
            pairs, total = list(zip(weights, side, strict=True)), sum(weights)
            residual = sum(w * (x.e - usual_e) for w, x in pairs)
            expectation = sum(w * (x.b - usual_b) for w, x in pairs)
            self.terms[f"{name}.residual"] = residual / (total + prior)
            self.terms[f"{name}.expectation"] = expectation / (total + prior)
            self.signals[f"{name}.weight"] = squash(total, 4)

        add(name, [1] * len(side), 0, 0, 3)
        usual_e, usual_b = mean_or_0([x.e for x in side]), mean_or_0([x.b for x in side])
        for view, weights in views.items():
            against = self.terms["raters.residual"] if view == "circle" else usual_e
            add(view, weights, against, usual_b, 2)

    def add_group(self, name, ties, ratings_of, fade):
        weights = {
            key: tie * squash(len(ratings_of[key]), 3)
            for key, tie in ties.items()
            if key in ratings_of
        }
        total = sum(weights.values())
        shift = sum(w * self.z(fmean(ratings_of[key].values())) for key, w in weights.items())
        self.terms[f"{name}.mean"] = fade * shift / (total + 1)
        self.signals[f"{name}.weight"] = fade * squash(total, 4)

    def add_groups(self, user, item, rated, kept):
        circle = self.social.near(user)
        trustees = {b: circle.get(b, 0) for b in self.social.newest_statements(user)}
        others = self.of_item.keys() - {item} if kept < 8 else ()
        near = self.content.near(self.content.vectors.get(item, {}))
        lookalikes = {j: 10 * near.get(j, 0) ** 4 for j in others}
        self.add_group("trustees", trustees, self.of_user, max(1 - len(rated) / 50, 0))
        self.add_group("lookalikes", lookalikes, self.of_item, max(1 - kept / 8, 0))

    def add_summary(self, name, side, target_size, target_bias):
        n, z, b, e = len(side), [x.z for x in side], [x.b for x in side], [x.e for x in side]
        s = [x.pearson * squash(x.overlap, 5) for x in side]
        fame = [squash(x.size, target_size + 1) for x in side]
        fame_gap = squash(target_size, target_size + 1) - mean_or_0(fame)
        bias_gap = target_bias - mean_or_0(b)
        self.terms |= {
            f"{name}.bias-slope": covariation(e, b) / (covariation(b, b) + 4) * bias_gap,
            f"{name}.similarity-slope": covariation(e, s) / (covariation(s, s) + 0.5),
            f"{name}.fame-slope": covariation(e, fame) / (covariation(fame, fame) + 1) * fame_gap,
        }
        self.signals |= {
            f"{name}.has-some": squash(n, 30),
            f"{name}.has-many": squash(n, 200),
            f"{name}.fame": mean_or_0(fame),
            f"{name}.residual-noise": squash(covariation(e, e) + 1, n + 1),
            f"{name}.rating-noise": squash(covariation(z, z) + 0.2, n + 0.2),
        }

    def taste(self, rated, raters, item):
        n, (low, high) = len(rated), self.scale
        if not 0 < n < 16 or item in [x.partner for x in rated]:
            return 0
        place = (fmean(x.rating for x in rated) - low) / (high - low)
        fondness = max(4 * place - 3, 0) - max(1 - 4 * place, 0)
        described = [x.partner for x in rated if x.partner in self.content.vectors]
        if described and item in self.content.vectors:
            kinship = squash(fmean(self.content.likeness(item, j) for j in described), 0.05) - 0.5
        else:
            kinship = (squash(fmean(x.affinity for x in rated), 0.1) - 0.5) * squash(
                len(raters), 10
            )
        return fondness * squash(n, 1) * (1 - n / 16) * kinship * squash(self.scatter, self.prior)

    def blend(self, user, item, method="itbcf-plus", at=None):
        if not self.ratings:
            return fmean(self.scale)
        if at is None:
            at = max([*self.times.values(), *(it[1] for it in self.world.interactions.values())])
        rated, raters, compared, kept = self.sides(user, item, method == "itbcf-plus")
        self.terms, self.signals = terms, signals = {}, {}
        self.add_groups(user, item, rated, kept)
        if not (rated or raters or any(signals.values())):
            return self.mean

        self.add_views("rated", rated, self.rated_views(rated, user, item, at, kept))
        self.add_views("raters", raters, self.rater_views(raters, rated, user, compared))
        user_bias, item_bias = terms["rated.residual"], terms["raters.residual"]
        self.add_summary("rated", rated, kept, item_bias)
        self.add_summary("raters", raters, len(rated), user_bias)
        for view in ("rated", "raters", "close-items", "last-minute"):
            signals[f"{view}.size"] = squash(abs(terms[f"{view}.residual"]), 0.4)
        off_centre = user_bias + item_bias - self.z(fmean(self.scale))
        signals["off-centre"] = squash(abs(off_centre), 1)
        signals["density"] = squash(len(self.ratings) / len(self.of_user) / len(self.of_item), 0.3)
        signals["uncompared"] = 1 - (len(compared) + 1) / (len(raters) + 1)
        terms["skew"] = off_centre / 4 * squash(self.scatter, self.prior)

        blended = gated(terms, signals) + self.taste(rated, raters, item)
        near = [(x.z - blended, (1 + ((x.z - blended) / 0.3) ** 2) ** -3) for x in rated]
        pull = 0.25 * sum(gap * w for gap, w in near) / (1 + sum(w for _, w in near))
        rating = self.mean + self.spread * (blended + pull)
        if not raters and len({x.rating for x in rated}) == 1:
            rating += squash((len(rated) - 1) ** 3, 3) * (rated[0].rating - rating)
        return min(max(rating, self.scale[0]), self.scale[1])
