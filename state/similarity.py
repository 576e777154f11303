"""Similarities from co-rating sums (the paper's equation 2)."""

import math

from .jit import inlined, inner, kernel
from .lists import others_of, total_size, values_of
from .rows import ABSENT, RowCache, is_cached, open_row
from .settings import TIE, UNIT
from .struct import Codes, Floats, Values
from .sums import RowSums, Sums, packed_sums_at, sums_at, wide_sums_at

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
def row_similarities(
    rows: RowCache, owner: int, min_overlap: int, similarity: Floats
) -> tuple[Codes, RowSums]:
    """Open the owner's row, and fill `similarity` with Pearson's for each of its slots."""
    ids, sums = open_row(rows, owner)
    mean = rows.own.mean
    own_mean = mean[owner]
    for slot in range(len(ids)):
        similarity[slot] = mean[ids[slot]]
    words, step = sums
    for slot in range(len(ids) if step else 0):
        pair = packed_sums_at(words, step, slot)
        similarity[slot] = correlation(pair, own_mean, similarity[slot], min_overlap)
    for slot in range(0 if step else len(ids)):
        pair = wide_sums_at(words, slot)
        similarity[slot] = correlation(pair, own_mean, similarity[slot], min_overlap)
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
    mean, centring = rows.own.mean, 1.0 - cosine
    own_mean = centring * mean[owner]
    if _row_pays(rows, owner, partners):
        sums = open_row(rows, owner)[1]
        position, base = rows.position, rows.base
        for k in range(len(partners)):
            slot = position[partners[k]] - base
            pair = sums_at(sums, slot) if slot >= 0 else (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
            similarity[k] = correlation(pair, own_mean, centring * mean[partners[k]], min_overlap)
            overlap[k] = pair[0]
        return
    own, probe = rows.own, rows.probe
    links, values = others_of(own, owner), values_of(own, owner)
    for k in range(len(links)):
        probe[links[k]] = values[k]
    for k in range(len(partners)):
        pair = _direct_sums(probe, others_of(own, partners[k]), values_of(own, partners[k]))
        similarity[k] = correlation(pair, own_mean, centring * mean[partners[k]], min_overlap)
        overlap[k] = pair[0]
    for k in range(len(links)):
        probe[links[k]] = ABSENT


@inner
def _direct_sums(probe: Values, links: Codes, values: Values) -> Sums:
    n = x_sum = y_sum = xx = yy = xy = 0
    for k in range(len(links)):
        shared = probe[links[k]] != ABSENT
        x, y = int(probe[links[k]]) * shared, int(values[k]) * shared
        n, x_sum, y_sum = n + shared, x_sum + x, y_sum + y
        xx, yy, xy = xx + x * x, yy + y * y, xy + x * y
    return float(n), float(x_sum), float(y_sum), float(xx), float(yy), float(xy)


@inner
def _row_pays(rows: RowCache, owner: int, partners: Codes) -> bool:
    """Whether to use the owner's row or to read the partners' lists; the answer is the same.

    The row is used once the work spent without it would have paid for bringing it up to date, so
    the choice never costs much more than twice the better one.
    """
    links, log, cached = others_of(rows.own, owner), rows.log, is_cached(rows, owner)
    unseen = log.length - rows.seen[owner] if cached else log.length
    if cached and rows.opened == owner and unseen <= len(partners):
        return True
    row_cost = _ROW_STEP * total_size(rows.across, links) * unseen / max(log.length, 1)
    row_cost += rows.length[owner] if cached else 0
    rows.rent[owner] += total_size(rows.own, partners)
    if rows.rent[owner] < row_cost:
        return False
    rows.rent[owner] = 0
    return True
