"""Reads a query from a URL's parameters or from a JSON body."""

from functools import cache
from typing import Any
from urllib.parse import unquote_plus

import msgspec
from msgspec.inspect import ListType, Metadata, StructType, Type, UnionType, type_info

from ..service.queries import Query


def from_url(kind: type[Query], query_string: bytes) -> Query:
    """A list is given by repeating its parameter."""
    lists = _list_fields(kind)
    fields: dict[str, Any] = {}
    try:
        for pair in query_string.decode().split("&"):
            name, _, value = pair.partition("=")
            if "%" in pair or "+" in pair:
                name, value = (unquote_plus(text, errors="strict") for text in (name, value))
            if name in lists:
                fields.setdefault(name, []).append(value)
            elif name in fields:
                raise ValueError(f"{name!r} is given more than once")
            elif pair:
                fields[name] = value
    except UnicodeDecodeError:
        raise ValueError("the URL is not UTF-8") from None
    return msgspec.convert(fields, kind, strict=False)


def from_body(kind: type[Query], body: bytes) -> Query:
    return msgspec.json.decode(body, type=kind)


@cache
def _list_fields(kind: type[Query]) -> frozenset[str]:
    struct = type_info(kind)
    assert isinstance(struct, StructType)
    return frozenset(field.name for field in struct.fields if _is_list(field.type))


def _is_list(kind: Type) -> bool:
    if isinstance(kind, UnionType):
        return any(map(_is_list, kind.types))
    return _is_list(kind.type) if isinstance(kind, Metadata) else isinstance(kind, ListType)
