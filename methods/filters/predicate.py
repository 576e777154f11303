"""A condition as steps that kernels run: on one item, or on a stretch of items at once."""

import operator

import numpy as np

from ...state.compile.jit import inlined, inner
from ...state.compile.struct import Flags, Ints, Struct
from ...state.reading.workspace import Workspace
from ..deadline import slices
from .columns import (
    FIRST_HASH,
    FIRST_LIST,
    LAST_CELL,
    MISSING,
    Columns,
    attribute_of,
    elements_of,
    key_of,
    marks_of,
    ordered_key,
    require_attribute,
)
from .conditions import (
    All,
    Among,
    Compared,
    Condition,
    Either,
    Exists,
    Not,
    as_compared,
    attributes_in,
)

STRETCH = 1_024
"""The items that `shortlist` takes at once."""
REFUSED, PASSED = range(2)
# Up to this many values get a step each, which `shortlist` runs far faster than a search.
_FEW_VALUES = 8
_ORDERS = {"$lt": operator.lt, "$lte": operator.le, "$gt": operator.gt, "$gte": operator.ge}

# A step holds if the cell, or an element of its list, is from low to high, and among the step's
# keys if it has any. It goes on to an earlier step; the first two stand for the verdicts.
_FIELDS = 7
_COLUMN, _LOW, _HIGH, _FIRST_KEY, _KEYS, _THEN, _OTHERWISE = range(_FIELDS)


class Predicate(Struct):
    """A workspace's. It passes every item until it is given a condition."""

    columns: Columns
    steps: Ints
    keys: Ints
    first_step: int
    reached: Flags
    """By step, and by item of a stretch: the item may come to the step."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self.columns, self.first_step = workspace, Columns(workspace), PASSED
        self.allocate((PASSED + 1) * STRETCH, "reached")

    def take(self, condition: Condition | None) -> None:
        self.first_step = PASSED
        if condition is not None:
            [self.first_step] = self.compile([condition])

    def compile(self, conditions: list[Condition]) -> list[int]:
        """In place of the earlier ones. Returns the `first_step` that tests each."""
        for name, is_needed in attributes_in(All(conditions)):
            require_attribute(self._workspace, name, is_needed)
        self.columns.tidy()
        self._steps: list[tuple[int, ...]] = [(0,) * _FIELDS] * 2
        self._keys: list[int] = []
        first_steps = [self._compiled(condition, PASSED, REFUSED) for condition in conditions]
        count = len(self._steps)
        if count * _FIELDS > len(self.steps):
            self.allocate(2 * count * _FIELDS, "steps")
            self.allocate(2 * count * STRETCH, "reached")
        self.steps[: count * _FIELDS] = [field for step in self._steps for field in step]
        if self._keys:
            self.keys = np.array(self._keys, np.int64)
        return first_steps

    def _compiled(self, condition: Condition, then: int, otherwise: int) -> int:
        """Add the steps that lead to `then` if the condition holds; returns the first."""
        if isinstance(condition, Not):
            return self._compiled(condition.part, otherwise, then)
        if isinstance(condition, All):
            for part in reversed(condition.parts):
                then = self._compiled(part, then, otherwise)
            return then
        if isinstance(condition, Either):
            for part in reversed(condition.parts):
                otherwise = self._compiled(part, then, otherwise)
            return otherwise
        column = self.columns.start_of(condition.name)
        if isinstance(condition, Exists):
            return self._step(column, MISSING + 1, LAST_CELL, then, otherwise)
        operands = condition.values if isinstance(condition, Among) else [condition.bound]
        self.columns.require_kind(condition.name, operands)
        if isinstance(condition, Among):
            return self._among(column, set(map(key_of, condition.values)), then, otherwise)
        if isinstance(condition.bound, str):
            return self._among(column, self._texts_passing(condition), then, otherwise)
        return self._step(column, *_range_of(condition.operator, condition.bound), then, otherwise)

    def _among(self, column: int, keys: set[int], then: int, otherwise: int) -> int:
        if len(keys) <= _FEW_VALUES:
            for key in keys:
                otherwise = self._step(column, key, key, then, otherwise)
            return otherwise
        self._keys += sorted(keys)
        return self._step(
            column, self._keys[-len(keys)], self._keys[-1], then, otherwise, len(keys)
        )

    def _step(
        self, column: int, low: int, high: int, then: int, otherwise: int, keys: int = 0
    ) -> int:
        self._steps.append((column, low, high, len(self._keys) - keys, keys, then, otherwise))
        return len(self._steps) - 1

    def _texts_passing(self, test: Compared) -> set[int]:
        """Keys do not sort as text does, so this reads every item."""
        details, keys = list(self._workspace.catalogue.details.values()), set()
        for part in slices(len(details), STRETCH):
            for about in details[part]:
                for value in elements_of(attribute_of(about, test.name)):
                    text = as_compared(test.name, value)
                    if isinstance(text, str) and _ORDERS[test.operator](text, test.bound):
                        keys.add(key_of(text))
        return keys


def _range_of(comparison: str, bound: float) -> tuple[int, int]:
    key, is_strict = ordered_key(bound), comparison in ("$lt", "$gt")
    if comparison in ("$lt", "$lte"):
        return MISSING + 1, key - is_strict
    return key + is_strict, FIRST_HASH - 1


@inlined
def passes(predicate: Predicate, item: int) -> bool:
    return predicate.first_step == PASSED or _run(predicate, int(item))


@inner
def _run(predicate: Predicate, item: int) -> bool:
    steps, columns, at = predicate.steps, predicate.columns, predicate.first_step
    while at > PASSED:
        step = steps[at * _FIELDS : (at + 1) * _FIELDS]
        cell = columns.cells[step[_COLUMN] + item]
        holds = _takes(predicate, step, cell)
        if cell >= FIRST_LIST and not holds:
            first = cell - FIRST_LIST + 1
            for key in columns.elements[first : first + columns.elements[first - 1]]:
                holds |= _takes(predicate, step, key)
        at = step[_THEN] if holds else step[_OTHERWISE]
    return bool(at == PASSED)


@inlined
def _takes(predicate: Predicate, step: Ints, key: int) -> bool:
    is_in_range = bool((step[_LOW] <= key) & (key <= step[_HIGH]))
    if not (step[_KEYS] and is_in_range):
        return is_in_range
    place, left = step[_FIRST_KEY], step[_KEYS]
    while left > 1:
        half = left // 2
        place += half if predicate.keys[place + half] <= key else 0
        left -= half
    return bool(predicate.keys[place] == key)


@inner
def shortlist(predicate: Predicate, first: int, count: int) -> Flags:
    """For up to `STRETCH` items from `first` on, whether each may pass. Valid until the next call.

    It reads no list and searches no keys, so its loops vectorise. Where that leaves a step in
    doubt, the item goes both ways.
    """
    reached, columns = predicate.reached, predicate.columns
    reached[: (max(predicate.first_step, PASSED) + 1) * STRETCH] = 0
    reached[predicate.first_step * STRETCH : predicate.first_step * STRETCH + count] = 1
    for at in range(predicate.first_step, PASSED, -1):
        step = predicate.steps[at * _FIELDS : (at + 1) * _FIELDS]
        low, high, is_exact = step[_LOW], step[_HIGH], not step[_KEYS]
        needed = marks_of(low) if low == high else 0
        cells, marks = (
            columns.cells[step[_COLUMN] + first :],
            columns.marks[step[_COLUMN] + first :],
        )
        here = reached[at * STRETCH :]
        then, otherwise = reached[step[_THEN] * STRETCH :], reached[step[_OTHERWISE] * STRETCH :]
        if columns.has_lists[step[_COLUMN] // columns.room]:
            for k in range(count):
                is_list = cells[k] >= FIRST_LIST
                then[k] |= here[k] & is_list & (marks[k] & needed == needed)
        for k in range(count):
            is_in_range = (low <= cells[k]) & (cells[k] <= high)
            then[k] |= here[k] & is_in_range
            otherwise[k] |= here[k] & (not (is_in_range & is_exact))
    return reached[PASSED * STRETCH : (PASSED + 1) * STRETCH]
