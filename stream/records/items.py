"""An item's fields, from a record that was not written for us."""

import re
from typing import Any

from .mapper import Fields, Mapper
from .mapping import ITEM_DETAILS, RecordMapping

_OWN = ITEM_DETAILS | {"type", "item", "timestamp", "id"}
_CLEARED: Fields = {"title": "", "text": "", "tags": [], "hidden": False}
_TAG_SEPARATOR = re.compile(r"\s*[|,]\s*")


def item_fields(fields: Fields, record: Fields, mapping: RecordMapping, mapper: Mapper) -> Fields:
    """Here a null detail is an empty one, and a field that cannot be an attribute is left out."""
    item = {}
    for name, value in fields.items():
        is_named = name in mapping.fields or name in mapping.constants
        if value is None and mapper.lacks(record, name):
            continue
        if name in _OWN:
            item[name] = _CLEARED.get(name) if value is None else value
        elif is_named or (_is_wanted(name, mapping) and _can_be_attribute(value)):
            item[name] = value
    if isinstance(tags := item.get("tags"), str):
        item["tags"] = _TAG_SEPARATOR.split(tags.strip())
    if isinstance(tags := item.get("tags"), list):
        item["tags"] = [
            str(tag) if type(tag) is int else tag for tag in tags if tag not in ("", None)
        ]
    if item.get("hidden") in (0, 1):
        item["hidden"] = bool(item["hidden"])
    return item


def _is_wanted(name: str, mapping: RecordMapping) -> bool:
    return not name.startswith("__") if mapping.attributes is None else name in mapping.attributes


def _can_be_attribute(value: Any) -> bool:
    if isinstance(value, list):
        return all(isinstance(each, str) for each in value)
    return not isinstance(value, dict | bytes)
