"""Making sure that each boost and quota has enough of its items among the ranking's candidates."""

from ....state.compile.jit import inner
from ....stream.values import DAY
from ..fetch.events import user_count
from ..fetch.local_ids import local_id
from ..fetch.reader import Reader, users_between
from ..fetch.sample import MOST_CANDIDATES
from ..pipeline.candidates import POPULAR, add_row, note_origin
from ..pipeline.query import Query
from ..top_k import find_best, find_best_items
from .favoured import MOST_ADDED, Favoured, favours, find_allowed
from .filters import is_allowed
from .repeats import readiness_of

_FEWEST = 8
_LATELY, _OLD_USER = 30 * DAY, 0.01


@inner
def add_promoted(favoured: Favoured, query: Query) -> None:
    """The best that the search has found, and if those are too few, the most popular."""
    chosen = query.candidates
    if favoured.stamp != query.allowed.stamp:
        return
    offered = 0
    for row in range(chosen.rows):
        offered += int(chosen.is_allowed[row])
    for rule in range(favoured.rules):
        missing = min(max(int(favoured.share[rule] * offered), _FEWEST), MOST_ADDED)
        for row in range(chosen.rows):
            missing -= int(chosen.is_allowed[row] and favours(favoured, rule, chosen.code[row]))
        end = chosen.rows + min(missing, (MOST_CANDIDATES - chosen.rows) // (favoured.rules - rule))
        if chosen.rows < end:
            _add_found(favoured, query, rule, end - chosen.rows)
        if chosen.rows < end:
            _add_popular(favoured, query, rule, end - chosen.rows)


@inner
def _add_found(favoured: Favoured, query: Query, rule: int, most: int) -> None:
    chosen, items, count = query.candidates, query.sample.items, 0
    for item in range(1, items.size):
        code = items.code[item]
        if chosen.rest[item] and favours(favoured, rule, code) and is_allowed(query.allowed, code):
            favoured.found[count], favoured.score[count] = item, chosen.rest[item]
            count += 1
    scores, best = favoured.score[:count], favoured.best[:most]
    for place in best[: find_best(scores, chosen.best_search_score, favoured.keys, best)]:
        add_row(chosen, favoured.found[place], items.code[favoured.found[place]], True)


@inner
def _add_popular(favoured: Favoured, query: Query, rule: int, most: int) -> None:
    chosen, items, workspace = query.candidates, query.sample.items, query.allowed.workspace
    codes = favoured.found[: find_allowed(favoured, rule)]
    scores, best = favoured.score[: len(codes)], favoured.best[:most]
    for k in range(len(codes)):
        item = int(items.local[codes[k]])
        is_open = not item or (readiness_of(query.repeats, item) and not chosen.has_row[item])
        scores[k] = _popularity(query.sample.reader, codes[k]) if is_open else 0
    for place in best[: find_best_items(codes, scores, workspace.item_hash, favoured.keys, best)]:
        item = local_id(items, codes[place])
        if item == query.scores.used:
            chosen.search_score[item], query.scores.used = 0, items.size
        note_origin(chosen, item, POPULAR)
        add_row(chosen, item, codes[place], True)


@inner
def _popularity(reader: Reader, item: int) -> float:
    lately = users_between(reader.interactions, item, reader.time - _LATELY, reader.time)
    return 1 + lately + _OLD_USER * user_count(reader.workspace, item)
