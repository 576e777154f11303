"""Reads a query from a URL or from a JSON body, and describes both for the OpenAPI document."""

import codecs
from collections.abc import Iterable
from typing import Any, Generic, TypeVar
from urllib.parse import parse_qsl

import msgspec
from litestar.openapi.spec import Operation

from ..service.queries.base import Query
from .errors import RefusedError
from .limits import MAX_QUERY_VALUES

Kind = TypeVar("Kind", bound=Query[Any])
Schema = dict[str, Any]


class Parameters(Generic[Kind]):
    """In a URL, a list is given by repeating its parameter, and an object as JSON."""

    def __init__(self, kind: type[Kind]) -> None:
        self._kind, self._schema = kind, schema_of(kind)
        self._lists, self._objects = self._of_type("array"), self._of_type("object")
        self._flags = self._of_type("boolean")

    def from_url(self, query_string: bytes) -> Kind:
        fields: dict[str, Any] = {}
        for name, value in _pairs(query_string):
            is_json = name in self._objects and (
                name not in self._lists or value.startswith(("{", "["))
            )
            if name in self._lists and not is_json and isinstance(fields.get(name, []), list):
                fields.setdefault(name, []).append(value)
            elif name in fields:
                raise ValueError(f"{name!r} is given more than once")
            elif name in self._flags:
                fields[name] = _flag(value)
            else:
                fields[name] = _object(name, value) if is_json else value
        query: Kind = msgspec.convert(fields, self._kind, strict=False)
        return query

    def from_body(self, body: bytes) -> Kind:
        # Building millions of values would hold the GIL for seconds, only for them to be refused.
        if len(body) > MAX_QUERY_VALUES and sum(map(body.count, b",[{")) > MAX_QUERY_VALUES:
            raise RefusedError(413, f"a query may hold at most {MAX_QUERY_VALUES:,} values")
        try:
            query: Kind = msgspec.json.decode(body.removeprefix(codecs.BOM_UTF8), type=self._kind)
        except RecursionError:
            raise ValueError("the JSON is nested too deep") from None
        return query

    def in_url(self) -> Any:
        """The `operation_class` of a handler that calls `from_url`."""
        described = []
        for name, schema in self._schema["properties"].items():
            # A URL has no null: a parameter is left out instead.
            given = {"anyOf": [choice for choice in _choices(schema) if choice != {"type": "null"}]}
            form = _as_json(given) if name in self._objects else {"schema": given}
            is_required = name in self._schema["required"]
            described.append({"name": name, "in": "query", "required": is_required, **form})
        return _operation_with(parameters=described)

    def in_body(self) -> Any:
        return taking_body(self._schema)

    def _of_type(self, json_type: str) -> set[str]:
        return {
            name
            for name, schema in self._schema["properties"].items()
            if any(choice.get("type") == json_type for choice in _choices(schema))
        }


def schema_of(kind: type) -> Schema:
    """The JSON schema of a struct that holds no other."""
    schema: Schema = msgspec.json.schema(kind)["$defs"][kind.__name__]
    return schema


def taking_body(schema: Schema) -> Any:
    """The `operation_class` of a handler that reads its own body."""
    return _operation_with(request_body={"required": True, **_as_json(schema)})


def _operation_with(**inputs: Any) -> Any:
    return lambda **generated: Operation(**generated | inputs)


def _as_json(schema: Schema) -> Schema:
    return {"content": {"application/json": {"schema": schema}}}


def _choices(schema: Schema) -> Iterable[Schema]:
    if "anyOf" not in schema:
        return [schema]
    return [choice for part in schema["anyOf"] for choice in _choices(part)]


def _pairs(query_string: bytes) -> list[tuple[str, str]]:
    try:
        return parse_qsl(query_string.decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise ValueError("the URL is not UTF-8") from None


def _flag(text: str) -> bool | str:
    """Other text is left for the parameter's type to take or refuse."""
    try:
        return msgspec.convert(text, bool, strict=False)
    except msgspec.ValidationError:
        return text


def _object(name: str, text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        raise ValueError(f"{name} must be a JSON object") from None
