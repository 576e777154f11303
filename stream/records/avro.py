"""Avro records, each read by the schema that it was written with."""

import json
from collections.abc import Callable
from io import BytesIO
from typing import Any

import fastavro
from fastavro import _read_py

from .logical_types import DECIMAL, MICROSECONDS_PER_UNIT, Convert, document_converter


def avro_reader(text: str, references: dict[str, str]) -> Callable[[bytes], Any]:
    """A topic of several kinds of record has a union of them as its schema."""
    schemas = [json.loads(each) for each in (*references.values(), text)]
    is_union = isinstance(schemas[-1], list)
    branches = schemas.pop() if is_union else [schemas.pop()]
    named: dict[str, Any] = {}
    shapes = _Shapes()
    for schema in schemas:
        shapes.of(schema)
        fastavro.parse_schema(schema, named)
    readers: list[tuple[Any, bool, Convert]] = []
    for branch in branches:
        convert = document_converter(shapes.of(branch))
        # Only a record that was parsed here carries the names that it refers to.
        holder = {
            "type": "record",
            "name": f"_{len(readers)}",
            "fields": [{"name": "it", "type": branch}],
        }
        is_record = isinstance(branch, dict) and branch["type"] == "record"
        readers.append(
            (fastavro.parse_schema(branch if is_record else holder, named), is_record, convert)
        )
    # The compiled reader has no limit on depth, and a deep record would overflow its stack.
    read: Any = _read_py.schemaless_reader if shapes.is_recursive else fastavro.schemaless_reader

    def read_record(payload: bytes) -> Any:
        data = BytesIO(payload)
        parsed, is_record, convert = readers[read(data, "long", None) if is_union else 0]
        record = read(data, parsed, None)
        return convert(record if is_record else record["it"])

    return read_record


class _Shapes:
    """Avro schemas in Connect's terms, as far as `document_converter` needs them."""

    def __init__(self) -> None:
        self._records: dict[str, dict[str, Any] | None] = {}
        self.is_recursive = False

    def of(self, schema: Any) -> dict[str, Any]:
        if isinstance(schema, list):
            shapes = [self.of(branch) for branch in schema if branch != "null"]
            return shapes[0] if len(shapes) == 1 else {}
        if schema == "float":
            return {"type": "float"}
        if isinstance(schema, str):
            shape = self._records.get(schema.rpartition(".")[2], {})
            self.is_recursive |= shape is None
            return shape or {}
        if schema.get("logicalType") == "uuid":
            del schema["logicalType"]  # An id stays the text that it was sent as.
        if schema.get("connect.name") in MICROSECONDS_PER_UNIT:
            schema.pop("logicalType", None)  # Connect's times are in no zone, as in its JSON.
        if schema.get("logicalType") == "decimal":
            return {"name": DECIMAL, "parameters": {"scale": schema.get("scale", 0)}}
        if schema["type"] == "record":
            return self._of_record(schema)
        if schema["type"] == "array":
            return {"type": "array", "items": self.of(schema["items"])}
        inner = self.of(schema.get("values", schema["type"]))
        return ({} if "values" in schema else inner) | {"name": schema.get("connect.name")}

    def _of_record(self, schema: dict[str, Any]) -> dict[str, Any]:
        name = schema["name"].rpartition(".")[2]
        self._records[name] = None
        fields = [self.of(field["type"]) | {"field": field["name"]} for field in schema["fields"]]
        shape = {"type": "struct", "name": schema.get("connect.name"), "fields": fields}
        self._records[name] = shape
        return shape
