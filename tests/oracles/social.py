"""The content and trust methods, computed the plainest way. It imports nothing of the product.

Both classes take a `World`'s parts.
"""

import math
from collections import Counter, defaultdict, namedtuple
from statistics import fmean

from tests.oracles.paper import TIE, Oracle
from tests.oracles.world import lot

RELAYS = 10
MOST_READ = 8_192
Reach = namedtuple("Reach", "trust confidence shared")


class ContentOracle(Oracle):
    """Its titles and texts are words between spaces."""

    def __init__(self, world, **settings):
        super().__init__(world.ratings, **settings)
        counts = {}
        for item, fields in world.items.items():
            words = f"{fields.get('title', '')} {fields.get('text', '')}".lower().split()
            tags = {tag.lower() for tag in fields.get("tags", [])}
            if words or tags:
                counts[item] = Counter(words + 3 * list(tags))
        self.having = having = Counter(term for terms in counts.values() for term in terms)
        self.vectors = {
            item: {
                term: count / max(terms.values()) * math.log((len(counts) + 1) / having[term])
                for term, count in terms.items()
            }
            for item, terms in counts.items()
        }

    def likeness(self, i, j):
        return cosine(self.vectors.get(i, {}), self.vectors.get(j, {}))

    def near(self, query):
        """Each item's cosine with the vector, a common term counting for a sample of its items."""
        shares = [2**power for power in range(MOST_READ.bit_length())]
        read = {share: sum(min(self.having[term], share) for term in query) for share in shares}
        share = max((share for share in shares if read[share] <= MOST_READ), default=1)
        one_in = {t: 2 ** max(math.ceil(math.log2(self.having[t] / share)), 0) for t in query}
        products = {
            item: sum(
                query[t] * vector[t] for t in query if t in vector and not lot(item) % one_in[t]
            )
            for item, vector in self.vectors.items()
        }
        return {
            item: product / length(query) / length(self.vectors[item])
            for item, product in products.items()
            if product
        }

    def profile_cosine(self, user, item):
        profile, (low, high) = defaultdict(float), self.scale
        for other, rating in self.of_user.get(user, {}).items():
            vector = self.vectors.get(other, {})
            for term, weight in vector.items():
                profile[term] += ((rating - low) / (high - low) - 0.5) * weight / length(vector)
        return cosine(profile, self.vectors.get(item, {}))

    def content(self, user, item):
        rated = self.of_user.get(user, {})
        likeness = {other: self.likeness(item, other) for other in rated if other != item}
        if not any(likeness.values()):
            return self.fallback(user, item)
        mean = fmean(rated.values())
        shift = sum(weight * (rated[other] - mean) for other, weight in likeness.items())
        return mean + shift / (1 + sum(likeness.values()))


def length(vector):
    return math.hypot(*vector.values())


def cosine(a, b):
    product = sum(a[term] * b[term] for term in a.keys() & b.keys())
    return product / (length(a) * length(b)) if length(a) > TIE and b else 0.0


def most_trusted(weights, users, count):
    return sorted(users, key=lambda user: (-weights[user], lot(user)))[:count]


class TrustOracle(Oracle):
    def __init__(self, world, horizon=2, paths="compose", **settings):
        super().__init__(world.ratings, **settings)
        self.world = world
        self.statements, self.horizon, self.paths = world.trust, horizon, paths

    def weights(self, user, method):
        """The user's trust in everyone else for whom it is above 0."""
        if method == "web-of-trust":
            return self.stated(user)
        if method == "global-trust":
            trust = {other: self.global_trust(other) for other in self.of_user}
        else:
            trust = {other: reach.trust for other, reach in self.inferred(user, method).items()}
        return {other: value for other, value in trust.items() if value > TIE and other != user}

    def stated(self, user):
        """Lists every path, shortest first."""
        weights, paths = {user: 0}, [(user, 1.0)]
        for step in range(self.horizon):
            paths = [
                (trustee, product * value)
                for end, product in paths
                for (truster, trustee), value in self.statements.items()
                if truster == end
            ]
            for end, product in sorted(paths, reverse=True):
                weights.setdefault(end, product * (self.horizon - step) / self.horizon)
        return {other: weight for other, weight in weights.items() if weight}

    def newest_statements(self, user):
        made = [pair for pair in self.statements if pair[0] == user]
        made.sort(key=lambda pair: (self.world.time_of_trust(*pair), lot(pair[1])))
        return {pair[1]: self.statements[pair] for pair in made[-128:]}

    def near(self, user):
        """The part of `stated` that the default method reads."""
        weights, relays = {user: 0}, {user: 1.0}
        for step in range(self.horizon):
            new = {}
            for relay, product in relays.items():
                for trustee, value in self.newest_statements(relay).items():
                    if trustee not in weights:
                        new[trustee] = max(new.get(trustee, 0), product * value)
            fading = (self.horizon - step) / self.horizon
            weights |= {other: fading * product for other, product in new.items()}
            relays = {other: new[other] for other in most_trusted(weights, new, 32)}
        return {other: weight for other, weight in weights.items() if weight}

    def shared(self, a, b):
        return self.of_user.get(a, {}).keys() & self.of_user.get(b, {}).keys()

    def local_trust(self, a, b):
        mean = fmean(self.of_user[a].values())
        errors = [abs(mean + self.deviation(b, i) - self.ratings[a, i]) for i in self.shared(a, b)]
        return 1 - fmean(errors) / (self.scale[1] - self.scale[0])

    def global_trust(self, user):
        others = [other for other in self.of_user if other != user and self.shared(user, other)]
        overlaps = [len(self.shared(user, other)) for other in others]
        return fmean([self.local_trust(other, user) for other in others], overlaps) if others else 0

    def extended(self, reach, relay, user, method):
        """The path that goes on from the relay to the user, if they are linked."""
        shared = len(self.shared(relay, user))
        if shared < self.min_overlap:
            return None
        edge = (self.local_trust if method == "local-trust" else self.user_similarity)(relay, user)
        trust = math.copysign(fmean([reach.trust, abs(edge)], [reach.shared, shared]), edge)
        confidence = reach.confidence * shared / len(self.of_user[relay])
        return Reach(trust, confidence, reach.shared + shared) if abs(edge) > TIE else None

    def joined(self, paths, method):
        best = max(path.confidence for path in paths)
        if method == "inferred-trust" and self.paths == "most-confident":
            paths = [path for path in paths if math.isclose(path.confidence, best)]
        votes = [path.confidence if method == "inferred-trust" else 1 for path in paths]
        trust, _, shared = (fmean(column, votes) for column in zip(*paths, strict=True))
        return Reach(trust, best, shared)

    def inferred(self, user, method):
        reached = relays = {user: Reach(0, 1, 0)}
        for _ in range(self.horizon):
            new = {}
            for other in self.of_user.keys() - reached.keys():
                paths = [self.extended(relays[relay], relay, other, method) for relay in relays]
                if any(paths):
                    new[other] = self.joined([path for path in paths if path], method)
            reached = reached | new
            score = {other: r.trust * r.confidence for other, r in new.items() if r.trust > TIE}
            relays = {
                other: new[other]
                for other, own in score.items()
                if sum(rival * (1 + TIE) >= own for rival in score.values()) <= RELAYS
            }
        return reached

    def trusted(self, user, item, weights):
        """The prediction from these weights."""
        raters = [rater for rater in self.of_item.get(item, {}) if rater in weights]
        if not raters:
            return self.fallback(user, item)
        opinions = [
            fmean(self.of_user[user].values()) + self.deviation(rater, item)
            if user in self.of_user and len(self.of_user[rater]) > 1
            else self.ratings[rater, item]
            for rater in raters
        ]
        rating = fmean(opinions, [weights[rater] for rater in raters])
        return min(max(rating, self.scale[0]), self.scale[1])
