"""The times and decimals of Kafka Connect and Debezium, which travel as numbers and bytes."""

import base64
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Any

from ..values import shown

Convert = Callable[[Any], Any]

EPOCH = datetime(1970, 1, 1)
DECIMAL = "org.apache.kafka.connect.data.Decimal"
MAX_DECIMAL_DIGITS = 1_000
MICROSECONDS_PER_UNIT = {
    "io.debezium.time.Date": 86_400_000_000,
    "io.debezium.time.Timestamp": 1_000,
    "io.debezium.time.MicroTimestamp": 1,
    "io.debezium.time.NanoTimestamp": 0.001,
    "org.apache.kafka.connect.data.Date": 86_400_000_000,
    "org.apache.kafka.connect.data.Timestamp": 1_000,
}


class Typed(dict[str, Any]):
    """A document whose times and decimals have been converted, by a schema that came with it."""


class TypedRow(Typed):
    """One whose schema has the name that Debezium gives to a table's row or key."""


def document_converter(schema: Any) -> Convert:
    convert = _converter(schema)
    kind = TypedRow if str(schema.get("name")).endswith((".Value", ".Key")) else Typed

    def convert_document(value: Any) -> Any:
        value = convert(value) if convert else value
        return kind(value) if isinstance(value, dict) else value

    return convert_document


def _converter(schema: Any) -> Convert | None:
    """What makes plain values of those that a Connect schema describes; None if they are plain."""
    name = schema.get("name")
    if name == DECIMAL:
        return partial(decimal_from, digits=int(schema["parameters"]["scale"]))
    if name == "io.debezium.data.VariableScaleDecimal":
        return scaled_decimal
    if name in MICROSECONDS_PER_UNIT:
        return partial(_clock_time, MICROSECONDS_PER_UNIT[name])
    if schema.get("type") == "float":
        return shortest_float32
    if schema.get("type") == "struct":
        inner = {field["field"]: _converter(field) for field in schema["fields"]}
        needed = {field: convert for field, convert in inner.items() if convert}
        return partial(_convert_fields, needed) if needed else None
    if schema.get("type") == "array" and (convert := _converter(schema["items"])):
        return partial(_convert_items, convert)
    return None


def decimal_from(value: Any, digits: int) -> Any:
    """A number from the bytes, or their base64, of an integer with `digits` decimal places."""
    if isinstance(value, str):
        try:
            value = base64.b64decode(value, validate=True)
        except ValueError:
            raise ValueError(f"{shown(value)} is not a decimal in base64") from None
    if isinstance(value, bytes):
        if len(value) > MAX_DECIMAL_DIGITS or abs(digits) > MAX_DECIMAL_DIGITS:
            raise ValueError("a decimal has too many digits")
        value = Decimal(f"{int.from_bytes(value, signed=True)}e{-digits}")
    if isinstance(value, Decimal):
        # A whole one may be an id, which must keep every digit.
        return int(value) if value == value.to_integral_value() else float(value)
    return value


def scaled_decimal(value: Any) -> Any:
    """A decimal that comes with its scale; anything else as it is."""
    match value:
        case {"scale": int(digits), "value": str() | bytes() as unscaled} if len(value) == 2:
            return decimal_from(unscaled, digits)
    return value


def shortest_float32(value: Any) -> Any:
    """49.99, which as a double would be 49.9900016. Every digit of a whole number stays."""
    is_fraction = type(value) is float and not value.is_integer()
    return float(f"{value:.7g}") if is_fraction else value


def _clock_time(microseconds_per_unit: float, value: Any) -> Any:
    """These types hold what a clock showed, in no zone."""
    if type(value) is not int:
        return value
    try:
        return EPOCH + timedelta(microseconds=value * microseconds_per_unit)
    except OverflowError:
        return None  # A database's "infinity".


def _convert_fields(converters: dict[str, Convert], value: Any) -> Any:
    if isinstance(value, dict):
        for name, convert in converters.items():
            if value.get(name) is not None:
                value[name] = convert(value[name])
    return value


def _convert_items(convert: Convert, value: Any) -> Any:
    return list(map(convert, value)) if isinstance(value, list) else value
