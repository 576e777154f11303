"""docs/default-method.md, computed from scratch in the plainest way.

Of the product it reads only the file of fitted constants.
"""

import json
import math
from collections import namedtuple
from pathlib import Path
from statistics import fmean

from tests.oracles.paper import TIE, Oracle
from tests.oracles.social import ContentOracle, TrustOracle

FITTED = json.loads(
    (Path(__file__).parent.parent.parent / "methods" / "blend" / "weights.json").read_text()
)
Entry = namedtuple("Entry", "partner z b e size overlap pearson sim affinity")


def squash(size, half):
    return size / (size + half)


def layer(rows, inputs):
    return [
        sum(map(math.prod, zip([*inputs, 1], row, strict=True))) for row in zip(*rows, strict=True)
    ]


def covariation(xs, ys):
    return sum((x - fmean(xs)) * (y - fmean(ys)) for x, y in zip(xs, ys, strict=True))


def mean_or_0(values):
    return fmean(values) if values else 0.0


class BlendOracle(Oracle):
    def __init__(self, world, **settings):
        super().__init__(world.ratings, **settings)
        self.world = world
        self.content, self.social = ContentOracle(world, **settings), TrustOracle(world, **settings)
        if values := list(world.ratings.values()):
            self.mean, self.scatter = fmean(values), covariation(values, values)
            self.prior = 10 * ((self.scale[1] - self.scale[0]) / 4) ** 2
            self.spread = math.sqrt((self.scatter + self.prior) / (len(values) + 10))

    def z(self, rating):
        return (rating - self.mean) / self.spread

    def side(self, listed, target, ratings_of, similarity, population):
        entries, own = [], ratings_of.get(target, {})
        for partner, rating in listed.items():
            theirs, z = ratings_of[partner], self.z(rating)
            b = (sum(map(self.z, theirs.values())) - z) / (len(theirs) - 1 + 3)
            overlap = len(own.keys() & theirs.keys()) * (partner != target)
            pearson = similarity(target, partner) * (partner != target)
            sim = pearson * squash(overlap, 25)
            sim *= abs(sim) > TIE
            variances = [(n + 3) * (population + 1 - n) for n in (len(own), len(theirs))]
            excess = max(overlap * (population + 1) - len(own) * len(theirs), 0)
            affinity = excess / math.sqrt(math.prod(variances))
            entries.append(
                Entry(partner, z, b, z - b, len(theirs), overlap, pearson, sim, affinity)
            )
        return entries

    def rated_views(self, rated, user, item, at):
        def age(x):
            return abs(at - self.world.times[user, x.partner])

        fade = max(1 - len(self.of_item.get(item, {})) / 100, 0)
        return [
            [30 * max(x.sim, 0) ** 3 for x in rated],
            [5 * x.affinity**2 for x in rated],
            [5 * max(x.affinity + 0.7 * x.sim, 0) ** 4 for x in rated],
            [
                4 * fade * self.content.likeness(item, x.partner) ** 2 * (x.partner != item)
                for x in rated
            ],
            [10 * x.affinity**2 / (1 + age(x) / 300) for x in rated],
            *([1 / (1 + (age(x) / seconds) ** 2) for x in rated] for seconds in (8, 60, 1e3, 5e6)),
        ]

    def rater_views(self, raters, user, item, uses_trust):
        items = self.of_user.get(user, {})
        chance = sum(len(self.of_item[j]) for j in items) / len(self.ratings)

        def plausible(x):
            foreseen = x.size * chance / (1 + chance + x.size * chance / max(len(items), 1))
            return squash((0.8 * (x.overlap + 1) / (foreseen + 1)) ** 4, 1)

        def trust(x):
            correct, total = self.counters(x.partner, item)
            return (correct + 1) / (total + 1) if uses_trust else 1

        circle, fade = self.social.stated(user), max(1 - len(items) / 50, 0)
        return [
            [plausible(x) for x in raters],
            [30 * max(x.sim, 0) ** 3 * trust(x) for x in raters],
            [2 * max(x.affinity + 0.7 * x.sim, 0) ** 2 * trust(x) for x in raters],
            [fade * circle.get(x.partner, 0) for x in raters],
        ]

    def view(self, side, weights, usual_e, usual_b, prior=2):
        """Its term from the residuals, its term from the expectations, and its signal."""
        pairs, total = list(zip(weights, side, strict=True)), sum(weights)
        return (
            sum(w * (x.e - usual_e) for w, x in pairs) / (total + prior),
            sum(w * (x.b - usual_b) for w, x in pairs) / (total + prior),
            squash(total, 4),
        )

    def views(self, side, weights):
        usual = mean_or_0([x.e for x in side]), mean_or_0([x.b for x in side])
        plain = self.view(side, [1] * len(side), 0, 0, prior=3)
        return [plain, *(self.view(side, row, *usual) for row in weights)]

    def group(self, ties, ratings_of, fade):
        weights = {
            key: tie * squash(len(ratings_of[key]), 3)
            for key, tie in ties.items()
            if key in ratings_of
        }
        total = sum(weights.values())
        shift = sum(w * self.z(fmean(ratings_of[key].values())) for key, w in weights.items())
        return fade * shift / (total + 1), fade * squash(total, 4)

    def groups(self, user, item):
        circle = self.social.stated(user)
        trustees = {b: circle.get(b, 0) for a, b in self.world.trust if a == user}
        lookalikes = {
            j: 10 * self.content.likeness(item, j) ** 4 for j in self.of_item if j != item
        }
        return [
            self.group(trustees, self.of_user, max(1 - len(self.of_user.get(user, {})) / 50, 0)),
            self.group(lookalikes, self.of_item, max(1 - len(self.of_item.get(item, {})) / 8, 0)),
        ]

    def trends(self, side, target_size, target_bias):
        n, z, b, e = len(side), [x.z for x in side], [x.b for x in side], [x.e for x in side]
        s = [x.pearson * squash(x.overlap, 5) for x in side]
        fame = [squash(x.size, target_size + 1) for x in side]
        own_fame = squash(target_size, target_size + 1)
        terms = [
            covariation(e, b) / (covariation(b, b) + 4) * (target_bias - mean_or_0(b)),
            covariation(e, s) / (covariation(s, s) + 0.5),
            covariation(e, fame) / (covariation(fame, fame) + 1) * (own_fame - mean_or_0(fame)),
        ]
        variances = squash(covariation(e, e) + 1, n + 1), squash(covariation(z, z) + 0.2, n + 0.2)
        return terms, [squash(n, 30), squash(n, 200), mean_or_0(fame), *variances]

    def blend(self, user, item, method="itbcf-plus", at=None):
        if not self.ratings:
            return fmean(self.scale)
        at = max(self.world.times.values()) if at is None else at
        of_user, of_item = self.of_user.get(user, {}), self.of_item.get(item, {})
        rated = self.side(of_user, item, self.of_item, self.item_similarity, len(self.of_user))
        raters = self.side(of_item, user, self.of_user, self.user_similarity, len(self.of_item))
        groups = self.groups(user, item)
        if not (of_user or of_item or any(signal for _, signal in groups)):
            return self.mean

        user_views = self.views(rated, self.rated_views(rated, user, item, at))
        *weights, circle = self.rater_views(raters, user, item, method == "itbcf-plus")
        item_views = self.views(raters, weights)
        user_bias, item_bias = user_views[0][0], item_views[0][0]
        item_views.append(self.view(raters, circle, item_bias, mean_or_0([x.b for x in raters])))
        views = user_views + item_views
        user_trends, user_signals = self.trends(rated, len(of_item), item_bias)
        item_trends, item_signals = self.trends(raters, len(of_user), user_bias)
        off_centre = user_bias + item_bias - self.z(fmean(self.scale))
        signals = [view[-1] for view in views + groups]
        signals += [*user_signals, *item_signals]
        sized = user_bias, item_bias, user_views[3][0], user_views[7][0]
        signals += [squash(abs(term), 0.4) for term in sized]
        density = len(self.ratings) / len(self.of_user) / len(self.of_item)
        signals += [squash(abs(off_centre), 1), squash(density, 0.3)]
        terms_and_centres = [
            *((view[0], 1) for view in views + groups),
            *((view[1], 0) for view in views),
            *zip(user_trends + item_trends, (1, 1, 0) * 2, strict=True),
            (off_centre / 4 * squash(self.scatter, self.prior), 0),
        ]

        first, second = FITTED[method]
        openings = layer(second, [max(unit, 0) for unit in layer(first, signals)])
        blended = sum(
            term * (centre + opening / math.hypot(1, opening))
            for (term, centre), opening in zip(terms_and_centres, openings, strict=True)
        )
        near = [(x.z - blended, (1 + ((x.z - blended) / 0.3) ** 2) ** -3) for x in rated]
        pull = 0.25 * sum(gap * w for gap, w in near) / (1 + sum(w for _, w in near))
        rating = self.mean + self.spread * (blended + pull)
        if not of_item and len(set(of_user.values())) == 1:
            rating += squash((len(of_user) - 1) ** 3, 3) * (fmean(of_user.values()) - rating)
        return min(max(rating, self.scale[0]), self.scale[1])
