"""Which items each boost and quota favours. One that buries favours all the others."""

import numpy as np

from ....state.compile.jit import brief_kernel, inlined, inner, kernel
from ....state.compile.struct import Codes, Floats, Ints
from ....state.reading.workspace import Scratch, Workspace, is_known
from ...filters.conditions import Not
from ...filters.predicate import STRETCH, Predicate, passes, shortlist
from .business import MAX_BOOSTS, MAX_QUOTAS, Boost, Rules
from .filters import Filter, is_allowed

MAX_RULES = MAX_BOOSTS + MAX_QUOTAS
MOST_ADDED = 128
_SHARE_FOR_A_FACTOR = 0.08


class Favoured(Scratch):
    """The rules are numbered: the boosts, and then the quotas."""

    allowed: Filter
    stamp: int
    """The filter's, in the query that has these rules."""
    rules: int
    items: int
    """The number of item codes."""
    predicate: Predicate
    first_step: Ints
    by: Floats
    share: Floats
    """By rule: where its test starts; its factor; its least share of the ranking's candidates."""

    found: Codes
    score: Floats
    keys: Ints
    best: Codes

    def __init__(self, workspace: Workspace) -> None:
        self.allowed, self.predicate = workspace.derived(Filter), Predicate(workspace)
        self.allocate(MAX_RULES, "first_step", "by", "share")
        self.allocate(MOST_ADDED, "best")
        # What is compiled. The boosts are checked with the quotas, and so stand for both.
        self._boosts: list[Boost] | None = None
        self._catalogue = -1, -1

    def resize(self, users: int, items: int) -> None:
        self.allocate(items + 2, "found", "score", "keys")

    def start(self, rules: Rules) -> None:
        """After the filter is started."""
        workspace = self.allowed.workspace
        catalogue = workspace.catalogue.version, workspace.room[1]
        if rules.boosts is not self._boosts or catalogue != self._catalogue:
            self._boosts = None
            self._compile(rules)
            self._boosts, self._catalogue = rules.boosts, catalogue
        self.stamp, self.items = self.allowed.stamp, len(workspace.items)

    def _compile(self, rules: Rules) -> None:
        conditions = [where if by > 1 else Not(where) for where, by in rules.boosts]
        steps = self.predicate.compile(conditions + [where for where, _ in rules.quotas])
        each = [(by, min(_SHARE_FOR_A_FACTOR * max(by, 1 / by), 1.0)) for _, by in rules.boosts]
        each += [(1.0, share) for _, share in rules.quotas]
        for rule, (by, share) in enumerate(each):
            self.first_step[rule], self.by[rule], self.share[rule] = steps[rule], by, share
        self.rules = len(each)

    def all_allowed(self, rule: int) -> Codes:
        return self.found[: find_allowed(self, rule)].copy()


@inlined
def favours(favoured: Favoured, rule: int, item: int) -> bool:
    favoured.predicate.first_step = favoured.first_step[rule]
    return passes(favoured.predicate, item)


@brief_kernel
def rules_and_factor(favoured: Favoured, item: int) -> tuple[int, float]:
    """The rules that favour the item, as bits, and what its odds are multiplied by."""
    bits, factor = 0, 1.0
    for rule in range(favoured.rules):
        is_favoured, by = favours(favoured, rule, item), favoured.by[rule]
        bits |= int(is_favoured) << rule
        factor *= max(by, 1.0) if is_favoured else min(by, 1.0)
    return bits, factor


@kernel
def find_allowed(favoured: Favoured, rule: int) -> int:
    """Put the rule's allowed items in `found`, in no order; returns how many."""
    allowed, count = favoured.allowed, 0
    if allowed.is_restricted:
        for item in allowed.choices:
            count = _add_if_allowed(favoured, rule, item, count)
        return count
    favoured.predicate.first_step, size = favoured.first_step[rule], favoured.items
    for first in range(0, size, STRETCH):
        may_pass = shortlist(favoured.predicate, first, min(STRETCH, size - first))
        for word, eight in enumerate(may_pass.view(np.uint64)):
            if eight:
                for k in range(8 * word, 8 * word + 8):
                    if may_pass[k]:
                        count = _add_if_allowed(favoured, rule, first + k, count)
    return count


@inner
def _add_if_allowed(favoured: Favoured, rule: int, item: int, count: int) -> int:
    allowed, favoured.found[count] = favoured.allowed, item
    is_offered = is_known(allowed.workspace, item) and is_allowed(allowed, item)
    return count + int(is_offered and favours(favoured, rule, item))
