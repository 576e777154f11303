"""The default list, and the lists of the methods that have their own."""

import numpy as np

from tests.oracles.lists.features import Features
from tests.oracles.lists.item_stats import popular_items
from tests.oracles.lists.new_items import lifted, new_items
from tests.oracles.lists.popular import liked_by, liked_by_near_circle, liked_now
from tests.oracles.lists.profile import Profile
from tests.oracles.lists.reader import Reader
from tests.oracles.lists.sample import Sample
from tests.oracles.lists.site import banded
from tests.oracles.lists.sources import Search
from tests.oracles.lists.text import TextSearch

POPULAR_WEIGHTS = {
    "first": {"own": [0]},
    "first_bias": [0],
    "second": [[0]],
    "second_bias": [0],
    "last": [0],
    "direct": {"popularity": 0.5, "recent-users-6-weeks": 0.5, "mean-rating": 12},
}


class Network:
    def __init__(self, features, weights):
        """Each feature has a name, a range, a spread and a prior. The weights are as stored."""
        self.features, self.weights = features, weights

    def inputs(self, values):
        inputs = {}
        for it in self.features:
            value = float(values.get(it.name, 0))
            if it.spread:
                value = np.sign(value) * np.log1p(it.spread * abs(value))
            inputs[it.name] = min(max(value, it.low), it.high)
        assert values.keys() <= inputs.keys()
        return inputs

    def score(self, inputs, penalty=0):
        """Between 0 and 1."""
        weights = self.weights
        first = np.array([inputs[name] for name in weights["first"]]) @ [*weights["first"].values()]
        first = np.maximum(first + weights["first_bias"], 0)
        score = np.maximum(first @ weights["second"] + weights["second_bias"], 0) @ weights["last"]
        for it in self.features:
            score += inputs[it.name] * (weights["direct"].get(it.name, 0) + it.prior)
        score -= penalty
        return (1 + score / (5 + abs(score))) / 2


class DefaultList:
    """`entries` has the whole list by item, and `inputs` each candidate's features."""

    def __init__(self, site, network, user, session=(), repeats=None, at=None, **options):
        at = site.newest if at is None else at
        self.site, self.network, self.repeats = site, network, repeats
        is_guarded = options.get("method") != "itbcf-plus-no-trust"
        is_open = repeats is not False and not options.get("exclude")
        share = network.weights.get("sample_share", 1) if is_open else 1
        self.reader = Reader(site, at, user, is_guarded, share)
        self.profile, self.popular = Profile(site, user, at, session), popular_items(site)
        self.trusted = liked_by_near_circle(site, user)
        self.allowed = site.shown - self.profile.barred(repeats) - set(options.get("exclude", ()))
        ratings, interactions = len(site.world.ratings), len(site.world.interactions)
        trusts = any(truster == user for truster, _ in site.world.trust)
        is_new = not (self.profile.done or self.profile.rated or trusts)
        goes_by_counts = interactions <= max(ratings, 2_000)
        if goes_by_counts and not any(it.weight > 0 for it in self.profile.own.values()):
            self.network = Network(network.features, POPULAR_WEIGHTS)
        if is_new and goes_by_counts:
            self.inputs = None
            self.entries = banded([("popular", liked_now(self.reader))], self.allowed)
            return
        scores = self.rank()
        for _ in range(2):
            if not self.reader.finds_suspect_item(scores, self.profile.seeds, self.seeds_of):
                break
            scores = self.rank()
        self.entries = self.listed(self.without_repeated_titles(scores))

    def rank(self):
        """The scores of the allowed candidates."""
        sample, trusted = Sample(self.reader, self.profile), dict([*self.trusted.items()][:128])
        self.seeds_of = sample.seeds_of
        chances = new_items(self.reader, sample.text, self.popular, self.profile)
        self.search = Search(sample, self.repeats, self.allowed, self.popular, trusted, chances)
        features = Features(self.search)
        values = features.by_item()
        self.inputs = {item: self.network.inputs(it) for item, it in values.items()}
        users = {item: features.stats[item].users for item in values}
        has_many = any(users[item] >= 20 for item in self.search.leaders)
        lone = {item for item in values if round(users[item]) == 1} - self.profile.own.keys()
        scores = {
            item: self.network.score(it, 2.5 * (has_many and item in lone))
            for item, it in self.inputs.items()
        }
        leading = [scores[item] for item in self.search.leaders]
        return lifted({it: scores[it] for it in scores if it in self.allowed}, chances, leading)

    def without_repeated_titles(self, scores):
        first = {}
        for item in sorted(scores, key=lambda item: (-round(scores[item], 9), item)):
            first.setdefault(self.site.world.items.get(item, {}).get("title") or (item,), item)
        return {item: scores[item] for item in first.values()}

    def listed(self, scores):
        search = self.search
        rest = {it: search.score[it] / (search.score[it] + search.best_score) for it in search.rest}
        ranked = {item: (1 + score) / 2 for item, score in scores.items()} | rest
        listed = {
            item: entry._replace(fallback=search.origin(item))
            for item, entry in banded([(None, ranked)], self.allowed).items()
        }
        tiers = [
            ("trust", self.trusted),
            ("content", search.sample.text.found),
            ("popular", liked_now(self.reader)),
        ]
        return banded(tiers, self.allowed - self.profile.seen(self.repeats)) | listed


def list_by_method(site, user, method, at=None):
    """For `content`, and the methods that follow trust."""
    at = site.newest if at is None else at
    profile = Profile(site, user, at)
    if method != "content":
        first = liked_by(site, site.trust.weights(user, method))
    elif profile.done:
        first = TextSearch(site, profile.examples()).found
    else:
        first = {item: site.content.profile_cosine(user, item) for item in site.items}
    tiers = [(None, first), ("popular", liked_now(Reader(site, at, user)))]
    return banded(tiers, site.shown - profile.seen(False))
