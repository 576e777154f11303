"""Comparisons that stay valid however often they are looked at.

Intervals are those of the mixture sequential probability ratio test with a normal mixture (Johari,
Koomen, Pekelis and Walsh, "Peeking at A/B tests", KDD 2017). The split is checked by the
sequential multinomial test (Lindon and Malek, "Anytime-valid inference for multinomial count
data", NeurIPS 2022).
"""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ...stream.table import Floats
from .answers import Difference

ERROR_RATE = 0.05
"""Of all intervals of one metric together, over the whole experiment."""
SPLIT_ERROR_RATE = 0.001
LIKELY_LIFT = 0.15
"""The mixture's standard deviation, as a share of the mean. It changes only how soon it decides."""
# The method takes a mean to be normal, which it is not with fewer than these.
LEAST_USERS, LEAST_SUCCESSES = 100, 15
_PRIOR_USERS = 100


def has_enough(samples: Sequence[Floats]) -> bool:
    """`samples` has, for each variant, a value by user. The smallest must expect enough not 0."""
    least, users = min(map(len, samples)), sum(map(len, samples))
    successes = sum(map(np.count_nonzero, samples))
    return least >= LEAST_USERS and least * successes >= LEAST_SUCCESSES * users


def differences(samples: Sequence[Floats]) -> dict[tuple[int, int], Difference]:
    """For each pair of variants, both ways round: the first one's mean less the second's."""
    pairs, found = list(combinations(range(len(samples)), 2)), {}
    for a, b in pairs:
        estimate = float(samples[a].mean() - samples[b].mean())
        radius = _radius(samples[a], samples[b], ERROR_RATE / len(pairs))  # Bonferroni.
        found[a, b] = Difference(estimate, estimate - radius, estimate + radius)
        found[b, a] = Difference(-estimate, -estimate - radius, -estimate + radius)
    return found


def _radius(first: Floats, second: Floats, error_rate: float) -> float:
    """sqrt(V (V + T) / T * (log((V + T) / V) - 2 log(error_rate))), for the mixture's variance T.

    V is the variance of the difference. A small variant may by chance show little of its own.
    """
    both = np.concatenate([first, second])
    pooled = both.var(ddof=1) * (1 / len(first) + 1 / len(second))
    variance = max(pooled, first.var(ddof=1) / len(first) + second.var(ddof=1) / len(second))
    if not variance:
        return 0.0
    growth = (LIKELY_LIFT * both.mean()) ** 2 / variance
    return math.sqrt(variance * (1 + 1 / growth) * (math.log1p(growth) - 2 * math.log(error_rate)))


def leader(found: dict[tuple[int, int], Difference], variants: int) -> int | None:
    """The variant that surely beats every other."""
    for a in range(variants):
        if all(found[a, b].low > 0 for b in range(variants) if b != a):
            return a
    return None


def is_split_uneven(users: Sequence[int], shares: Sequence[float]) -> bool:
    """By the Bayes factor of a Dirichlet mixture of all splits against the one that was set."""
    log_factor = math.lgamma(_PRIOR_USERS) - math.lgamma(_PRIOR_USERS + sum(users))
    for count, share in zip(users, shares, strict=True):
        prior = _PRIOR_USERS * share
        log_factor += math.lgamma(prior + count) - math.lgamma(prior) - count * math.log(share)
    return log_factor > -math.log(SPLIT_ERROR_RATE)
