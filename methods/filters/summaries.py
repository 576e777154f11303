"""What lists can be filtered by: each attribute's type and values."""

from collections import Counter, defaultdict
from typing import Literal

from msgspec import Struct

from ...state.reading.workspace import Workspace
from ...stream.attributes import Scalar, comparable
from ..deadline import slices
from .conditions import TAGS

MOST_VALUES = 200

AttributeType = Literal["number", "boolean", "time", "text"]


class AttributeSummary(Struct):
    """For a list, the type and values are its elements'. `values` are the commonest, in order."""

    name: str
    type: AttributeType
    distinct: int
    values: list[Scalar]
    lowest: Scalar
    highest: Scalar


def attribute_summaries(workspace: Workspace) -> list[AttributeSummary]:
    """Tags first. It reads every item."""
    listed = [details for details in workspace.catalogue.details.values() if not details.hidden]
    found: dict[str, Counter[tuple[AttributeType, Scalar]]] = defaultdict(Counter)
    for part in slices(len(listed)):
        for details in listed[part]:
            for name, given in (details.attributes | {TAGS: details.tags}).items():
                for value in given if isinstance(given, tuple) else (given,):
                    found[name]["text" if name == TAGS else _type_of(value), value] += 1
    names = sorted(found, key=lambda name: (name != TAGS, name))
    return [_summary(name, found[name]) for name in names]


def _type_of(value: Scalar) -> AttributeType:
    if isinstance(value, str):
        return "text" if isinstance(comparable(value), str) else "time"
    return "boolean" if isinstance(value, bool) else "number"


def _summary(name: str, counts: Counter[tuple[AttributeType, Scalar]]) -> AttributeSummary:
    """Where items disagree about the type, most values decide."""
    types: Counter[AttributeType] = Counter()
    for (kind, _), count in counts.items():
        types[kind] += count
    [(usual, _)] = types.most_common(1)
    values = [value for (kind, value), _ in counts.most_common() if kind == usual]
    ordered = sorted(values, key=comparable if usual == "time" else None)
    return AttributeSummary(name, usual, len(values), values[:MOST_VALUES], ordered[0], ordered[-1])
