"""An item's fields, from a record that was not written for us."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any

from ..events import ITEM_FIELDS
from .json_text import read_json
from .mapper import Fields, Mapper
from .mapping import RecordMapping

_OWN = {*ITEM_FIELDS, "type", "item", "timestamp", "id", "deleted"}
_CLEARED: Fields = {"title": "", "text": "", "tags": [], "hidden": False}
_TAG_SEPARATOR = re.compile(r"\s*[|,]\s*")


def item_fields(fields: Fields, record: Fields, mapping: RecordMapping, mapper: Mapper) -> Fields:
    """Here a null detail is an empty one, where in an event of ours it changes nothing."""
    item = {}
    for name, value in mapper.without_lacking(fields, record).items():
        if name in _OWN:
            item[name] = _CLEARED.get(name) if value is None else value
        elif name in mapping.fields or name in mapping.constants or _is_wanted(name, mapping):
            is_clock_time = isinstance(value, datetime) and value.tzinfo is None
            item[name] = value.replace(tzinfo=mapper.zone) if is_clock_time else value
    if "type" in record and "type" not in mapper.mentions and _is_wanted("type", mapping):
        nested = item.get("attributes")
        item["attributes"] = (nested if isinstance(nested, dict) else {}) | {"type": record["type"]}
    if isinstance(tags := item.get("tags"), str):
        tags = _tags_in(tags.strip())
    if isinstance(tags, list):
        tags = [str(tag) if type(tag) is int else tag for tag in tags]
        item["tags"] = [tag for tag in tags if tag not in ("", None)]
    for flag in ("hidden", "deleted"):
        if item.get(flag) in (0, 1):
            item[flag] = bool(item[flag])
    return item


def _tags_in(text: str) -> Any:
    """Debezium sends a JSON column as text."""
    if text.startswith("[") or text == "null":
        with suppress(ValueError):
            return read_json(text.encode()) or []
    return _TAG_SEPARATOR.split(text)


def _is_wanted(name: str, mapping: RecordMapping) -> bool:
    return not name.startswith("__") if mapping.attributes is None else name in mapping.attributes
