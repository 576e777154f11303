"""An item's fields, from a record that was not written for us."""

from datetime import datetime

from ..events import ITEM_FIELDS
from .contents import is_contact, is_personal_name
from .conversion import with_details
from .mapper import Fields, Mapper
from .mapping import RecordMapping

_OWN = {*ITEM_FIELDS, "type", "item", "timestamp", "id", "deleted"}
_CLEARED: Fields = {"title": "", "text": "", "tags": [], "hidden": False}


def item_fields(fields: Fields, record: Fields, mapping: RecordMapping, mapper: Mapper) -> Fields:
    """Here a null detail is an empty one, where in an event of ours it changes nothing."""
    item = {}
    for name, value in mapper.without_lacking(fields, record).items():
        if name in _OWN:
            item[name] = _CLEARED.get(name) if value is None else value
        elif name in mapping.fields or name in mapping.constants or _is_wanted(name, mapping):
            is_asked_for = mapping.attributes is not None or name in mapping.fields
            if not is_asked_for and (is_contact(value) or is_personal_name(name)):
                item[name] = None
                mapper.notify(
                    f"{name} is left out as a person's details; --attribute would keep it"
                )
                continue
            is_clock_time = isinstance(value, datetime) and value.tzinfo is None
            item[name] = value.replace(tzinfo=mapper.zone) if is_clock_time else value
    if "type" in record and "type" not in mapper.mentions and _is_wanted("type", mapping):
        nested = item.get("attributes")
        item["attributes"] = (nested if isinstance(nested, dict) else {}) | {"type": record["type"]}
    return with_details(item)


def _is_wanted(name: str, mapping: RecordMapping) -> bool:
    return not name.startswith("__") if mapping.attributes is None else name in mapping.attributes
