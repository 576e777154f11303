"""The search for items that are described like some examples."""

from collections import Counter

from tests.oracles.lists.site import best
from tests.oracles.paper import TIE
from tests.oracles.social import cosine, length
from tests.oracles.world import lot


class TextSearch:
    """`found` has the part of each item's cosine that comes from the terms that were read."""

    def __init__(self, site, weights):
        described = [(item, weight) for item, weight in weights.items() if item in site.vectors]
        self.site, self.examples, self.query = site, described[:48], Counter()
        for item, weight in self.examples:
            for term, value in site.vectors[item].items():
                self.query[term] += weight * value / length(site.vectors[item])
        self.found, budget = Counter(), 2_000
        if length(self.query) ** 2 <= TIE:
            self.query = {}
        for term in best({term: it * site.idf(term) for term, it in self.query.items()}, 32):
            count = site.content.having[term]
            most, one_in = count if count <= budget else budget // 2, 1
            budget -= most
            while most and count > most * one_in:
                one_in *= 2
            for item, vector in site.vectors.items():
                if most and term in vector and not lot(item) % one_in:
                    product = self.query[term] * vector[term]
                    self.found[item] += product / length(self.query) / length(vector)

    def cosine(self, item):
        return cosine(self.query, self.site.vectors.get(item, {}))

    def mean_cosine(self, examples, item):
        total = sum(weight * self.site.likeness(example, item) for example, weight in examples)
        return total / sum(abs(weight) for _, weight in examples)

    def closest(self, item):
        """The first 16 examples are groups of one, and the later ones join the last 8 in turn."""
        groups = [[example] for example in self.examples[:16]]
        for k, example in enumerate(self.examples[16:]):
            groups[8 + k % 8].append(example)
        return max([0, *(self.mean_cosine(group, item) for group in groups)])

    def closest_liked(self, item):
        """Among the newest 16 that have any in common with it."""
        for first in range(0, len(self.examples), 16):
            liked = [it for it, weight in self.examples[first : first + 16] if weight > 0]
            if (found := max([0, *(self.site.likeness(it, item) for it in liked)])) > TIE:
                return found
        return 0
