"""Ids and times, checked one at a time and as columns."""

import time

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trustream.stream.table import IdColumn, time_column
from trustream.stream.values import MAX_AHEAD, to_id, to_time

NEW_YEAR = 1_704_067_200


@pytest.mark.parametrize("per_second", [1, 10**3, 10**6, 10**9])
def test_a_time_may_be_in_seconds_to_nanoseconds(per_second):
    given = NEW_YEAR * per_second + per_second // 2 * (per_second > 1)
    expected = NEW_YEAR + 0.5 * (per_second > 1)
    assert to_time(given) == to_time(str(given)) == pytest.approx(expected, abs=1e-6)
    assert time_column([given, 5], 2).tolist() == [to_time(given), 5]


def test_a_time_ahead_is_kept_as_it_is_or_refused():
    soon = time.time() + MAX_AHEAD - 60
    assert to_time(soon) == time_column([soon], 1)[0] == soon
    with pytest.raises(ValueError, match=r"row 1: .* 5 minutes ahead.*time zone"):
        time_column([5, soon + 600], 2)


@pytest.mark.parametrize(
    "column",
    [
        np.array([7, 2**24 + 1], np.float32),
        np.array([7, 2049], np.float16),
        np.array([7, 2**53 + 1], np.float64),
        pd.Series([7, 2**24 + 1], dtype="Float32"),
        pl.Series([7, 2**24 + 1], dtype=pl.Float32),
        [7, np.float32(2**24 + 1)],
    ],
)
def test_float_ids_that_lost_digits_are_refused(column):
    with pytest.raises(ValueError, match=r"row 1: user \d+ has lost digits"):
        IdColumn.of(column, "user")
    assert list(IdColumn.of(column[:1])) == ["7"]


CELLS = ["a", "7", "07", "é", "", "x" * 257, "\ud800", 7, 7.0, 7.5, 1, True, None, [7], np.int8(7)]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(CELLS), max_size=4))
def test_a_column_of_ids_is_checked_as_each_id_is(cells):
    try:
        expected = [to_id(cell) for cell in cells]
    except ValueError as error:
        expected = str(error)
    if isinstance(expected, str):
        with pytest.raises(ValueError, match="row") as raised:
            IdColumn.of(cells)
        assert str(raised.value).endswith(expected)
    else:
        column = IdColumn.of(cells)
        assert list(column) == expected
        assert sorted(column.names) == sorted(set(expected))
