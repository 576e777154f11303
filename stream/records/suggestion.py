"""A layout as a mapping, which reads a topic or a file of such records."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from ..actions import usual_name
from . import names
from .debezium import as_capture
from .layout import Layout, find_layout
from .mapper import USUAL_ACTIONS
from .mapping import OTHER_NAMES, RecordMapping
from .paths import DOTTED
from .sample import Sample

MAX_EVENT_NAMES = 30


class Question(ValueError):  # noqa: N818
    """A file could be read in several ways. `suggestion` is the likeliest."""

    def __init__(self, text: str, suggestion: RecordMapping | None) -> None:
        super().__init__(text)
        self.suggestion = suggestion


def mapping_of(layout: Layout, sample: Sample, given: RecordMapping) -> RecordMapping:
    """`given`, with all that the layout has found."""
    fields = {name: "" for name, path in given.fields.items() if not path}
    renamed = {name: path for name, path in layout.attributes.items() if name != path.strip()}
    for name, path in (layout.fields | renamed).items():
        if path != name or name in ("id", "session", "from"):
            is_plain = DOTTED.fullmatch(path) or re.fullmatch(r"[\w -]+", path)
            fields[name] = path if is_plain else sample.in_jmespath(path)
    constants = dict(given.constants)
    if layout.kind == "item":
        constants["type"] = "item"
    elif layout.kind == "interaction" and "action" not in layout.fields:
        constants.setdefault("action", layout.action or "view")
    return replace(given, fields=fields, constants=constants, each=given.each or layout.each)


def suggest(layout: Layout, sample: Sample, given: RecordMapping) -> RecordMapping:
    """Events whose names are not known are passed over, since they may concern no item."""
    mapping = mapping_of(layout, sample, given)
    theirs = list(map(str, sample.values.get(layout.fields.get("action", ""), ())))
    others = [name for name in theirs[:MAX_EVENT_NAMES] if name not in USUAL_ACTIONS]
    if not any(map(usual_name, theirs)):
        return mapping
    actions = {name: usual_name(name) or "" for name in others}
    has_unnamed = 0 < len(sample.holders[layout.fields["action"]]) < sample.records
    if has_unnamed and not actions and "rating" not in layout.fields:
        actions = {OTHER_NAMES: ""}
    return replace(mapping, actions=given.actions or actions)


def suggest_for_topic(documents: list[Any]) -> RecordMapping | None:
    """None if the records do not show where the item is."""
    sample, nothing = Sample(), RecordMapping()
    sample.add_records(_records(documents))
    if (layout := find_layout(sample, {}, nothing)) is None:
        return None
    fields = layout.fields
    # A site asks for a visitor's list by the id that its tracker sends.
    if "session" in fields and names.VISITOR.fullmatch(sample.name_of(fields["session"])):
        ids = [fields.pop(name) for name in ("user", "session") if name in fields]
        user = " || ".join(map(sample.in_jmespath, ids)) if ids[1:] else "".join(ids)
        layout.fields = {"user": user} | fields
    for path in sample.values if layout.kind != "item" else ():
        if names.EVENT_ID.fullmatch(sample.name_of(path)):
            layout.fields.setdefault("id", path)
    return suggest(layout, sample, nothing)


def _records(documents: list[Any]) -> Iterator[dict[str, Any]]:
    for document in documents:
        for record in document if isinstance(document, list) else [document]:
            if isinstance(record, dict):
                try:
                    capture = as_capture(record)
                except ValueError:
                    continue
                yield (capture.after or {}) if capture else record
