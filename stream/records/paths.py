"""Where a value is in a record: a field's name, or else a JMESPath expression."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import jmespath
import msgspec
from jmespath import functions, visitor
from jmespath.exceptions import JMESPathError

from ..values import shown, to_number
from .conversion import extra, number
from .logical_types import decimal_from

MAX_PATH_LENGTH = 1_000
DOTTED = re.compile(r"[\w@$-]+(\.[\w@$-]+)*")
UNAVAILABLE = "__debezium_unavailable_value"
"""Stands for a long value that PostgreSQL left out of an update, since it has not changed."""
UNKNOWN = "(unknown)"
"""What a path gives that needs to look into such a value. Both are told by identity."""
_SYNTAX = re.compile(r"""[][(){}|&=<>!`'"]""")
_QUOTED_OPERAND = re.compile(r'[=!]=\s*"')
_QUOTING = "text goes in single quotes, and numbers, true, false and null in backticks"


class _Functions(functions.Functions):
    @functions.signature({"types": []}, {"types": ["number"]})
    def _func_decimal(self, value: Any, digits: int) -> Any:
        """A Kafka Connect decimal whose record has no schema to give its scale."""
        return decimal_from(value, int(digits))

    @functions.signature({"types": []}, {"types": []})
    def _func_total(self, price: Any, quantity: Any) -> float | None:
        """An order line's revenue: trackers and exports give the price of one."""
        units = 1 if quantity in (None, "") else to_number(number(quantity, "quantity"), "quantity")
        return amount * units if (amount := extra("revenue", price)) else None


_evaluate = visitor.TreeInterpreter(visitor.Options(custom_functions=_Functions())).visit


class FieldPath:
    """A field that has the whole text as its name comes first, so `user-id` needs no quotes."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_PATH_LENGTH:
            raise ValueError(f"a path may have {MAX_PATH_LENGTH:,} characters: {shown(text)}")
        self.text = text
        self.is_name = "." not in text and not _SYNTAX.search(text)
        self._steps = [text] if self.is_name else text.split(".")
        self._tree = None if self.is_name or DOTTED.fullmatch(text) else _parse(text)
        self.mentions = set(_field_names(self._tree) if self._tree else self._steps)
        """Every field that it names, at any depth."""
        kinds = {node["type"] for node in _nodes(self._tree)}
        self.only_picks = kinds <= {"field", "subexpression", "or_expression"}
        """Whether it gives some field's value as it stands, and computes nothing."""
        self._goes_inside = "subexpression" in kinds

    def read(self, record: dict[str, Any]) -> Any:
        if self.is_name or self.text in record:
            return record.get(self.text)
        if self._tree:
            if self._goes_inside:
                record = {name: as_object(record[name]) for name in self.mentions & record.keys()}
            try:
                is_whole = UNAVAILABLE not in map(record.get, self.mentions)
                return (_evaluate if is_whole else _as_far_as_known)(self._tree, record)
            except (ValueError, TypeError, ArithmeticError) as error:
                raise ValueError(f"cannot work out {self.text}: {str(error)[:200]}") from None
        return _follow(record, self._steps)

    def is_in(self, record: dict[str, Any]) -> bool:
        """Whether the record has what the path reads, if only as a null."""
        if self._tree or self.text in record:
            return self.text in record or not self.mentions.isdisjoint(record)
        holder = as_object(_follow(record, self._steps[:-1]))
        return isinstance(holder, dict) and self._steps[-1] in holder


def as_object(value: Any) -> Any:
    """An outbox's payload, like any JSON column, comes as text. Others stay as they are."""
    if type(value) is str and value.startswith(('{"', '{ "', "{\n", '[{"')):
        with suppress(ValueError, RecursionError):
            return msgspec.json.decode(value)
    return value


def _follow(value: Any, steps: list[str]) -> Any:
    for step in steps:
        if value is UNAVAILABLE:
            return UNKNOWN
        value = value if type(value) is dict else as_object(value)
        value = value.get(step) if isinstance(value, dict) else None
    return value


def is_unknown(value: Any) -> bool:
    return value is UNAVAILABLE or value is UNKNOWN


def _as_far_as_known(node: Any, record: dict[str, Any]) -> Any:
    """A long value is neither null nor empty, nor equal to any text in an expression."""
    kind, children = node["type"], node["children"]
    operands = sorted(child["type"] for child in children if isinstance(child, dict))
    is_equality = node.get("value") in ("eq", "ne") and operands == ["field", "literal"]
    if kind == "field" or is_equality or UNAVAILABLE not in map(record.get, _field_names(node)):
        return _evaluate(node, record)
    if kind not in ("not_expression", "or_expression", "and_expression"):
        return UNKNOWN
    first, *others = values = [_as_far_as_known(child, record) for child in children]
    if first is UNKNOWN:
        decisive = kind == "or_expression"
        return decisive if others and others[0] is decisive else UNKNOWN
    literals = [{"type": "literal", "value": value, "children": []} for value in values]
    return _evaluate(node | {"children": literals}, record)


def _parse(text: str) -> Any:
    try:
        tree: Any = jmespath.compile(text).parsed
    except (JMESPathError, RecursionError):
        raise ValueError(f"{text} is not a field's name or JMESPath ({_QUOTING})") from None
    # These are valid, but name fields, so the comparison would quietly be with null.
    if _QUOTED_OPERAND.search(text) or {"true", "false", "null"} & set(_field_names(tree)):
        raise ValueError(f"in {text}, {_QUOTING}")
    for node in _nodes(tree):
        if node["type"] == "function_expression" and node["value"] not in _Functions.FUNCTION_TABLE:
            raise ValueError(f"in {text}, there is no function {node['value']}")
    return tree


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
        for child in tree["children"]:
            yield from _nodes(child)


def _field_names(tree: dict[str, Any]) -> Iterator[str]:
    return (node["value"] for node in _nodes(tree) if node["type"] == "field")
