"""`similar_items`."""

import math
from collections import Counter, defaultdict
from statistics import fmean

from tests.oracles.lists.item_stats import popular_items
from tests.oracles.lists.new_items import lifted, new_items
from tests.oracles.lists.reader import Reader
from tests.oracles.lists.site import DONE, RATED, banded
from tests.oracles.lists.text import TextSearch
from tests.oracles.paper import TIE


def similar_items(site, cart, is_guarded=True):
    cart = [item for item in dict.fromkeys(cart) if item in site.items]
    reader, allowed = Reader(site, is_guarded=is_guarded), site.shown - set(cart)
    asked = cart[-16:]
    for item in asked:
        reader.screen(item)
    scores = search(reader, asked, allowed)
    for _ in range(2):
        if reader.finds_suspect_link(
            {it: score / len(asked) for it, score in scores.items()}, asked
        ):
            scores = search(reader, asked, allowed)
    text = TextSearch(site, dict.fromkeys(asked[::-1], 1))
    chances = new_items(reader, text, popular_items(site)) if scores and text.found else {}
    added = dict.fromkeys(chances.keys() & allowed - scores.keys(), 0)
    scores = lifted(scores | added, chances, scores.values())
    listed = banded([(None, scores), ("content", text.found)], allowed)
    return listed | {item: listed[item]._replace(fallback="content") for item in added}


def search(reader, asked, allowed):
    """In the order in which the items are met."""
    scores = Counter()
    for item in asked:
        sample = reader.sample(item, 300 // len(asked), only_active=True)
        budget = 12_000 // len(asked)
        raters_budget = budget * sum(it.kind == RATED for it in sample) // max(len(sample), 1)
        read, histories = 0, {RATED: [], DONE: []}
        for event in sample:
            if read < (raters_budget if event.kind == RATED else budget):
                history = reader.part_of_history(event.kind, event.user, item, 100)
                read += len(history.events)
                scores.update(dict.fromkeys(history.weight, 0))
                if history.events[history.anchor].item == item:
                    histories[event.kind].append(history)
        kept = {kind: reader.kept(kind, item) for kind in histories}
        for kind, alike in (RATED, rated_alike), (DONE, chosen_alike):
            for other, score in alike(reader.site, item, kept[kind], histories[kind]).items():
                scores[other] += score * len(kept[kind]) / max(sum(map(len, kept.values())), 1)
    return {item: score for item, score in scores.items() if score > TIE and item in allowed}


def rated_alike(site, item, raters, histories):
    pairs, scores, a = defaultdict(list), {}, site.ratings_by(raters)
    for history in histories:
        for other in history.weight:
            pairs[other].append([site.world.ratings[history.user, it] for it in (item, other)])
    for other, shared in pairs.items():
        n, b = len(shared), site.ratings_by(site.users[RATED, other])
        lengths = math.hypot(*map(site.place, a)) * math.hypot(*map(site.place, b))
        product = sum(site.place(x) * site.place(y) for x, y in shared)
        scale, means = min(len(a) / len(histories), len(b) / n), (fmean(a), fmean(b))
        xx, yy, xy = (
            sum((pair[i] - means[i]) * (pair[j] - means[j]) for pair in shared)
            for i, j in ((0, 0), (1, 1), (0, 1))
        )
        is_defined = n >= site.content.min_overlap and xx > TIE and yy > TIE
        agreement = xy / math.sqrt(xx * yy) * n / (n + 10) if is_defined else 0
        cosine = min(scale * product / lengths, 1) if product else 0
        scores[other] = cosine * n / (n + 3) * (1 + agreement) / 2
    return scores


def chosen_alike(site, item, visitors, histories):
    histories, shared, scores = (
        [it for it in histories if it.weight[item] > 0],
        defaultdict(list),
        {},
    )
    for history in histories:
        for other, weight in history.weight.items():
            if weight > 0:
                shared[other].append(min(weight, history.weight[item]))
    total = sum(history.weight[item] for history in histories)
    for other, weights in shared.items():
        n, a, b = len(weights), len(visitors), len(site.users[DONE, other])
        scores[other] = min(a * sum(weights) / total, b) / math.sqrt(max(a, 1) * b) * n / (n + 3)
    return scores
