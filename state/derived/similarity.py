"""Similarities from co-rating sums (the paper's equation 2)."""

import math

from ..compile.jit import inlined, inner, kernel
from ..compile.struct import Codes, Floats, Ints, Values
from ..reading.profile import Profile, items_of, values_in
from ..settings import TIE, UNIT
from ..tables.adjacency import others_of, total_size, values_of, want_lists
from .rows import ABSENT, RowCache, is_cached, open_row, slot_of
from .sums import PACKED, WIDE, RowSums, Sums, overlap_at, packed_sums_at, wide_sums_at

# Adding a co-rating to a row costs about this many steps of reading a list.
_ROW_STEP = 3


@inlined
def correlation(sums: Sums, x_mean: float, y_mean: float, min_overlap: int) -> float:
    """sum(xy) / sqrt(sum(xx) sum(yy)) about the given means. With means of 0 it is the cosine."""
    n, x, y = sums[:3]
    # Each term is n times the centred sum, written so that constant ratings cancel exactly.
    x_shift, y_shift = x - n * x_mean, y - n * y_mean
    xx = (n * sums[3] - x * x) + x_shift * x_shift
    yy = (n * sums[4] - y * y) + y_shift * y_shift
    xy = (n * sums[5] - x * y) + x_shift * y_shift
    flat = n * (TIE * UNIT * UNIT)
    is_defined = (n >= min_overlap) & (xx > flat) & (yy > flat)
    # Dividing whether or not it is defined leaves no branch, so that loops over this vectorise.
    return (xy if is_defined else 0.0) / math.sqrt(xx * yy if is_defined else 1.0)


@inner
def correlate(
    sums: RowSums, own_mean: float, means: Floats, min_overlap: int, similarity: Floats
) -> None:
    """One similarity for each slot. A loop for each form of sums, so that both vectorise."""
    words, step = sums
    if step:
        for slot in range(len(means)):
            pair = packed_sums_at(words, step, slot)
            similarity[slot] = correlation(pair, own_mean, means[slot], min_overlap)
    else:
        for slot in range(len(means)):
            pair = wide_sums_at(words, slot)
            similarity[slot] = correlation(pair, own_mean, means[slot], min_overlap)


@inner
def _means_of(rows: RowCache, partners: Codes, centring: float) -> Floats:
    mean, picked = rows.own.mean, rows.picked_means
    for k in range(len(partners)):
        picked[k] = centring * mean[partners[k]]
    return picked[: len(partners)]


@inner
def row_similarities(
    rows: RowCache, owner: int, min_overlap: int, similarity: Floats
) -> tuple[Codes, RowSums]:
    """Open the owner's row, and fill `similarity` with Pearson's for each of its slots."""
    ids, sums = open_row(rows, owner)
    correlate(sums, rows.own.mean[owner], _means_of(rows, ids, 1.0), min_overlap, similarity)
    return ids, sums


@kernel
def similarities(
    rows: RowCache,
    owner: int,
    partners: Codes,
    min_overlap: int,
    cosine: int,
    similarity: Floats,
    overlap: Values,
) -> None:
    """Fill `similarity` and `overlap` for the owner against each of `partners`."""
    if rows.own.remote or _row_pays(rows, owner, partners):
        sums = _pick_from_row(rows, owner, partners)
    else:
        own = rows.own
        sums = _sum_from_lists(rows, others_of(own, owner), values_of(own, owner), partners)
    mean = rows.own.mean[owner]
    _finish(rows, sums, mean, partners, min_overlap, cosine, similarity, overlap)


@kernel
def profile_similarities(
    user_rows: RowCache,
    profile: Profile,
    partners: Codes,
    min_overlap: int,
    cosine: int,
    similarity: Floats,
    overlap: Values,
) -> None:
    """`similarities` for a profile against other users."""
    if profile.has_stored_ratings:
        similarities(user_rows, profile.user, partners, min_overlap, cosine, similarity, overlap)
    else:
        rated = profile.ratings
        sums = _sum_from_lists(user_rows, items_of(rated), values_in(rated), partners)
        _finish(user_rows, sums, rated.mean, partners, min_overlap, cosine, similarity, overlap)


@inner
def _finish(
    rows: RowCache,
    sums: RowSums,
    own_mean: float,
    partners: Codes,
    min_overlap: int,
    cosine: int,
    similarity: Floats,
    overlap: Values,
) -> None:
    """Turn the partners' sums into similarities."""
    centring = 1.0 - cosine
    means = _means_of(rows, partners, centring)
    correlate(sums, centring * own_mean, means, min_overlap, similarity)
    for k in range(len(partners)):
        overlap[k] = overlap_at(sums, k)


@inner
def _pick_from_row(rows: RowCache, owner: int, partners: Codes) -> RowSums:
    words, step = open_row(rows, owner)[1]
    if step:
        _pick(rows, words, PACKED, partners)
    else:
        _pick(rows, words, WIDE, partners)
    return rows.picked, step


@inlined
def _pick(rows: RowCache, words: Ints, width: int, partners: Codes) -> None:
    picked = rows.picked
    for k in range(len(partners)):
        slot = slot_of(rows, partners[k])
        for word in range(width):
            picked[width * k + word] = words[width * max(slot, 0) + word] * (slot >= 0)


@inner
def _sum_from_lists(
    rows: RowCache, own_links: Codes, own_values: Values, partners: Codes
) -> RowSums:
    own, probe, picked = rows.own, rows.probe, rows.picked
    want_lists(own, partners)
    for k in range(len(own_links)):
        probe[own_links[k]] = own_values[k]
    for slot in range(len(partners)):
        links, values = others_of(own, partners[slot]), values_of(own, partners[slot])
        n = x_sum = y_sum = xx = yy = xy = 0
        for k in range(len(links)):
            shared = probe[links[k]] != ABSENT
            x, y = int(probe[links[k]]) * shared, int(values[k]) * shared
            n, x_sum, y_sum = n + shared, x_sum + x, y_sum + y
            xx, yy, xy = xx + x * x, yy + y * y, xy + x * y
        for field, total in enumerate((n, x_sum, y_sum, xx, yy, xy)):
            picked[WIDE * slot + field] = total
    for k in range(len(own_links)):
        probe[own_links[k]] = ABSENT
    return picked, 0


@inner
def _row_pays(rows: RowCache, owner: int, partners: Codes) -> bool:
    """Whether to use the owner's row or to read the partners' lists; the answer is the same.

    The row is used once the work spent without it would have paid for bringing it up to date, so
    the choice never costs much more than twice the better one.
    """
    links, log, cached = others_of(rows.own, owner), rows.log, is_cached(rows, owner)
    unseen = log.length - rows.seen[owner] if cached else log.length
    is_at_hand = cached and rows.opened == owner
    if is_at_hand and unseen <= len(partners):
        return True
    row_cost = _ROW_STEP * total_size(rows.across, links) * unseen / max(log.length, 1)
    row_cost += rows.length[owner] if cached and not is_at_hand else 0
    rows.rent[owner] += total_size(rows.own, partners) * max(rows.demand[owner], 1)
    if rows.rent[owner] < row_cost:
        return False
    rows.rent[owner] = 0
    return True
