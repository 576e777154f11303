"""A search engine's hits, in the order that their scores and the default ranking give together."""

import math
import statistics
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ...state.reading.workspace import Workspace, is_known
from ...stream.tabular import Rows
from ...stream.values import refuse_series_of_scores, shown, to_id, to_number
from ..answers import Part, Recommendation
from ..deadline import check_deadline
from ..names import DEFAULT_METHOD
from .options import ListOptions
from .recommendations import is_ranked, recommend
from .rules.arranging import arranged, name_rules
from .rules.business import Rules
from .rules.favoured import Favoured, rules_and_factor
from .rules.filters import Filter
from .rules.odds import log_odds_of
from .rules.pool import ANY, Entry
from .sources.asked_for import MOST_ASKED_FOR
from .visitor import Visitor

MAX_HITS = 1_000
_SCORE_RANGE = 8.0
"""In log-odds: how far a hit with a score of 0 starts behind the best."""
_TASTE_RANGE = 7.0
"""How far the ranking can put one hit behind another. Less, so a far better match stays ahead."""
_UNKNOWN, _LIKED = "Nothing is known of it yet", "You rated this well"


def relevance_of(hits: Any) -> dict[str, float]:
    """Log-odds by item, in the given order. Of an item that is given twice, the first counts."""
    if not isinstance(hits, Iterable) or isinstance(hits, str | bytes | set | frozenset):
        raise ValueError(f"hits must be a list of items, or scores by item, not {shown(hits)}")
    refuse_series_of_scores(hits)
    given: dict[str, float] = {}
    scores = hits if isinstance(hits, Mapping) else None
    for place, hit in enumerate(hits, 1):
        if place > MAX_HITS:
            raise ValueError(f"rerank takes at most {MAX_HITS:,} hits")
        score = to_number(scores[hit], "a hit's score") if scores else math.log(1 / place)
        given.setdefault(to_id(hit, "a hit"), score)
    if not scores:
        return given
    best = max(given.values())
    scale = max(map(abs, given.values())) or 1.0
    return {item: _SCORE_RANGE * (score / scale - best / scale) for item, score in given.items()}


def rerank(
    workspace: Workspace,
    visitor: Visitor,
    relevance: dict[str, float],
    rules: Rules | None,
    time: float,
    explain: bool,
) -> list[Recommendation]:
    """Every hit, once. Those that the user disliked or that are hidden come last."""
    hits = list(relevance)
    entries = _scored(workspace, visitor, hits, time, explain)
    tastes = {item: log_odds_of(entry.score) for item, entry in entries.items()}
    known = {item: taste for item, taste in tastes.items() if taste is not None}
    best = max(known.values(), default=0.0)
    known = {item: max(taste - best, -_TASTE_RANGE) for item, taste in known.items()}
    usual = statistics.median(known.values()) if known else 0.0
    wanted: list[Recommendation] = []
    last: list[Recommendation] = []
    for item in hits:
        entry = entries.get(item) or _unscored(workspace, item, explain)
        is_wanted = item in entries or entry.reason in (_UNKNOWN, _LIKED)
        entry.score = relevance[item] + known.get(item, usual if is_wanted else -_TASTE_RANGE)
        if entry.parts is not None:
            entry.parts = [Part("search", relevance[item]), *entry.parts]
        (wanted if is_wanted else last).append(entry)
    wanted = _by_score(wanted) if rules is None else _by_rules(workspace, wanted, rules)
    behind = min((entry.score for entry in wanted), default=0.0)
    for entry in last:
        entry.score += min(behind, 0.0)
    return Rows(wanted + _by_score(last))


def _scored(
    workspace: Workspace, visitor: Visitor, hits: list[str], time: float, explain: bool
) -> dict[str, Recommendation]:
    """By the default ranking. It leaves the user's stored profile in the workspace."""
    name = None if is_ranked(workspace.settings.method, None) else DEFAULT_METHOD
    entries: dict[str, Recommendation] = {}
    for start in range(0, len(hits), MOST_ASKED_FOR):
        check_deadline()
        some = hits[start : start + MOST_ASKED_FOR]
        options = ListOptions(0, len(some), some, None, [], False, {}, is_each_wanted=True)
        listed = recommend(workspace, visitor, options, name, time, explain)
        entries |= {entry.item: entry for entry in listed}
    return entries


def _unscored(workspace: Workspace, item: str, explain: bool) -> Recommendation:
    """For a hit that no list would hold. A hidden one shows none of its details."""
    code, entry = workspace.items.find(item), Recommendation(item, 0.0, None, None, (), _UNKNOWN)
    if workspace.catalogue.hidden[code]:
        entry.reason = "Hidden"
    elif is_known(workspace, code):
        about, (rated, values, _) = workspace.catalogue[code], workspace.stored.ratings.columns()
        entry.title, entry.tags, entry.attributes = about.title, about.tags, about.attributes.copy()
        is_liked = (2 * values[rated == code] > workspace.low + workspace.high).any()
        entry.reason = _LIKED if is_liked else "You disliked or returned this"
    if explain:
        entry.because, entry.parts = [], []
    return entry


def _by_score(entries: list[Recommendation]) -> list[Recommendation]:
    """Ties keep the given order."""
    return sorted(entries, key=lambda entry: -round(entry.score, 9))


def _by_rules(
    workspace: Workspace, entries: list[Recommendation], rules: Rules
) -> list[Recommendation]:
    workspace.derived(Filter).start([])
    favoured = workspace.derived(Favoured)
    favoured.start(rules)
    by_item, pool = {hit.item: hit for hit in entries}, {}
    for hit in entries:
        parts, by = rules_and_factor(favoured, code := workspace.items.find(hit.item))
        hit.score += math.log(by)
        pool[hit.item] = Entry(-hit.score, hit.item, code, parts | 1 << ANY, 0)
    others = [pool[hit.item] for hit in _by_score(entries) if hit.item not in rules.pins]

    def best(part: int) -> Iterator[Entry]:
        return (entry for entry in others if entry.parts >> part & 1)

    page = arranged(best, [pool[item] for item in rules.pins if item in pool], rules, len(entries))
    for placed in page:
        name_rules(by_item[placed[0].item], placed, rules)
    return [by_item[entry.item] for entry, _ in page]
