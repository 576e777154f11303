"""Avro records, each read by the schema that it was written with."""

import json
from collections.abc import Callable
from io import BytesIO
from typing import Any

import fastavro
from fastavro import _read_py

from .logical_types import DECIMAL, document_converter


def avro_reader(text: str, references: dict[str, str]) -> Callable[[bytes], Any]:
    named: dict[str, Any] = {}
    shapes = _Shapes()
    for each in (*references.values(), text):
        schema = json.loads(each)
        shape = shapes.of(schema)
        parsed = fastavro.parse_schema(schema, named)
    convert = document_converter(shape)
    # The compiled reader has no limit on depth, and a deep record would overflow its stack.
    read = _read_py.schemaless_reader if shapes.is_recursive else fastavro.schemaless_reader

    def read_record(payload: bytes) -> Any:
        return convert(read(BytesIO(payload), parsed, None))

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
        if isinstance(schema, str):
            shape = self._records.get(schema.rpartition(".")[2], {})
            self.is_recursive |= shape is None
            return shape or {}
        if schema.get("logicalType") == "uuid":
            del schema["logicalType"]  # An id stays the text that it was sent as.
        if schema.get("logicalType") == "decimal":
            return {"name": DECIMAL, "parameters": {"scale": schema.get("scale", 0)}}
        if schema["type"] == "record":
            return self._of_record(schema)
        if schema["type"] == "array":
            return {"type": "array", "items": self.of(schema["items"])}
        self.of(schema.get("values", schema["type"]))
        return {"name": schema.get("connect.name")}

    def _of_record(self, schema: dict[str, Any]) -> dict[str, Any]:
        name = schema["name"].rpartition(".")[2]
        self._records[name] = None
        fields = [self.of(field["type"]) | {"field": field["name"]} for field in schema["fields"]]
        shape = {"type": "struct", "name": schema.get("connect.name"), "fields": fields}
        self._records[name] = shape
        return shape
