"""Lanes and the quick logarithm give in a kernel what numpy gives."""

import numpy as np
import pytest

from trustream.methods.lists.pipeline.logarithm import quick_log
from trustream.state.compile.jit import kernel
from trustream.state.compile.lanes import LANES, lane_sum, lanes_at, larger, put_lanes


@kernel
def _work_on(numbers, results):
    first, second = lanes_at(numbers, 1), lanes_at(numbers, LANES + 3)
    total = first * second + 2
    total += larger(first, second) / second
    put_lanes(results, 2, larger(total * 0.5, 1))
    return lane_sum(first)


@kernel
def _logarithms(numbers, results):
    for k in range(len(numbers)):
        results[k] = quick_log(numbers[k])


def test_lanes_work_anywhere_in_an_array_and_touch_nothing_else():
    numbers = np.random.default_rng(0).normal(size=3 * LANES).astype(np.float32)
    results = np.zeros(LANES + 4, np.float32)
    first, second = numbers[1 : LANES + 1], numbers[LANES + 3 : 2 * LANES + 3]
    assert _work_on(numbers, results) == pytest.approx(first.sum(), abs=1e-5)
    expected = np.maximum((first * second + 2 + np.maximum(first, second) / second) / 2, 1)
    assert results == pytest.approx([0, 0, *expected, 0, 0], rel=1e-5)


def test_the_quick_logarithm_has_single_precision():
    numbers = np.r_[np.geomspace(1e-30, 1e30, 2_000), np.linspace(0.5, 2, 2_000)].astype(np.float32)
    results = np.empty_like(numbers)
    _logarithms(numbers, results)
    assert results == pytest.approx(np.log(numbers.astype(float)), rel=3e-7, abs=1e-7)
