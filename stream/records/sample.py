"""Some values of each column of a table, or of each field of some records, however deep."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from .names import simplified
from .paths import DOTTED, as_object

SAMPLE_VALUES = 200
MAX_DEPTH = 4

Steps = tuple[str, ...]


class Sample:
    """A column is known by its path: its name, with those of the objects around it."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.values: dict[str, dict[Any, None]] = {}
        """Distinct, and never null."""
        self.steps: dict[str, Steps] = {}
        self.lists: dict[str, str] = {}
        """For a path into the elements of a list, the list's path."""
        self.holders: dict[str, set[int]] = defaultdict(set)
        """Which of the records have a value."""
        self.labels: dict[str, str] = {}
        """Names that are to stand in place of the columns' own."""
        self.records = 0
        for name in names:
            self.add_column(name, ())

    def add_column(self, name: str, values: Iterable[Any]) -> None:
        self.steps.setdefault(name, (name,))
        known = self.values.setdefault(name, {})
        for value in values:
            if len(known) >= SAMPLE_VALUES:
                break
            value = str(value) if isinstance(value, list) else value
            if value not in (None, "") and value.__hash__:
                known[value] = None

    def add_records(self, records: Iterable[dict[str, Any]], are_whole: bool = True) -> None:
        """Parts of records, unlike whole ones, say nothing of which fields go together."""
        for record in records:
            self.records += are_whole
            for steps, within, value in _leaves(record, (), ()):
                path = steps[0] if len(steps) == 1 else _written(steps)
                self.steps.setdefault(path, steps)
                self.add_column(path, [value])
                if are_whole and value not in (None, ""):
                    self.holders[path].add(self.records)
                if within:
                    self.lists[path] = ".".join(within)

    def name_of(self, path: str) -> str:
        """Simplified. That of `user.id` is `userid`."""
        steps = self.steps[path]
        name = "".join(steps[-2:]) if steps[-1].lower() == "id" else steps[-1]
        return simplified(self.labels.get(path, name))

    def depth_of(self, path: str) -> int:
        return len(self.steps[path]) + MAX_DEPTH * (path in self.lists)

    def in_jmespath(self, path: str) -> str:
        return ".".join(map(_identifier, self.steps[path])) if path in self.steps else path


def _leaves(value: Any, steps: Steps, within: Steps) -> Iterator[tuple[Steps, Steps, Any]]:
    if isinstance(value := as_object(value), dict):
        for name, inner in value.items() if len(steps) < MAX_DEPTH else ():
            yield from _leaves(inner, (*steps, name), within)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for element in () if within else value:
            yield from _leaves(element, steps, steps)
    else:
        yield steps, within, value


def _written(steps: Steps) -> str:
    is_plain = all("." not in step and DOTTED.fullmatch(step) for step in steps)
    return ".".join(steps if is_plain else map(_identifier, steps))


def _identifier(name: str) -> str:
    return name if name.isidentifier() and name.isascii() else json.dumps(name)
