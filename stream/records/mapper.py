"""A topic's document to the fields of our events, by the topic's mapping."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any

from ..events import Event, parse_event, to_action
from ..extras import EXTRAS
from ..values import DAY, Scale, shown, to_id, to_time, zone_named
from .conversion import cancellation_of, extra, is_extra, number, signed_count
from .mapping import EVENT_ID, FIELDS, KINDS, OTHER_NAMES, SESSION_PREFIX, RecordMapping
from .paths import DOTTED, UNKNOWN, FieldPath, as_object, is_unknown
from .tables import Column

Fields = dict[str, Any]

MAX_ELEMENTS = 10_000
USUAL_ACTIONS = ("view", "click", "cart", "purchase", "like", "dislike", "rating")
_DEFAULTED = ("type", "value")
_ITEMLESS = ("forget", "trust", "shelf")
_NUMBERS = ("rating", "value")
_DAY = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d")
# As seconds these fall on 1 January 1970. As days, they reach the year 2106.
_DAY_NUMBERS = range(1, 50_000)


class Mapper:
    def __init__(self, mapping: RecordMapping, notify: Callable[[str], None]) -> None:
        self._mapping, self.notify = mapping, notify
        self.zone = zone_named(mapping.timezone) if mapping.timezone else None
        self._paths = {ours: FieldPath(theirs) for ours, theirs in mapping.fields.items() if theirs}
        self._skip_if = FieldPath(mapping.skip_if) if mapping.skip_if else None
        self._each = FieldPath(mapping.each) if mapping.each else None
        paths = [*self._paths.values(), self._skip_if, self._each]
        self.mentions = {name for path in paths if path for name in path.mentions}
        item = "" if mapping.is_for_items else mapping.fields.get("item", "")
        self._item_steps = item.split(".") if DOTTED.fullmatch(item) else []
        self.is_plain = mapping == RecordMapping(timezone=mapping.timezone)
        """Whether the records are our own events."""

        used = {path.text for path in self._paths.values()}
        self._dropped = {
            name for name in used if name not in FIELDS or name in ("id", "type", "rating")
        }
        self._dropped -= set(mapping.attributes or ()) - set(FIELDS)
        self._dropped |= {ours for ours, theirs in mapping.fields.items() if not theirs}
        self._constants = mapping.constants | ({"type": "item"} if mapping.is_for_items else {})
        self._reads_id = "id" in mapping.fields or self.is_plain
        self._names_action = "action" in mapping.fields or "action" in mapping.constants
        self._actions = {
            ours: ours for ours in (*USUAL_ACTIONS, *mapping.actions.values()) if ours
        } | mapping.actions

    def is_skipped(self, record: Fields) -> bool:
        # JMESPath's truth, in which zero is true, would surprise anyone who has a column of flags.
        verdict = self._skip_if and self._skip_if.read(record)
        return verdict is not UNKNOWN and bool(verdict)

    def may_be_skipped(self, record: Fields) -> bool:
        """Whether `skip_if` depends on a value that the record leaves out."""
        return self._skip_if is not None and self._skip_if.read(record) is UNKNOWN

    def needs_what_is_left_out(self, record: Fields) -> bool:
        paths = filter(None, (*self._paths.values(), self._each))
        return any(is_unknown(path.read(record)) for path in paths)

    def is_ours(self, record: Fields) -> bool:
        """Whether it is an event of ours, in which a null leaves a detail as it is."""
        return self.is_plain or record.get(self._mapping.fields.get("type", "type")) == "item"

    def lacks(self, record: Fields, name: str) -> bool:
        """Whether a mapped field is null only because the record says nothing about it."""
        path = self._paths.get(name)
        return path is not None and not path.is_in(record)

    def without_lacking(self, fields: Fields, record: Fields) -> Fields:
        return {
            name: value
            for name, value in fields.items()
            if value is not None or not self.lacks(record, name)
        }

    def columns_of(self, name: str) -> set[str]:
        """The record's fields from which this one of ours is made."""
        return self._paths[name].mentions if name in self._paths else {name}

    def picked_for(self, name: str) -> set[str]:
        """Those of them that it takes as they stand."""
        path = self._paths.get(name)
        return self.columns_of(name) if path is None or path.only_picks else set()

    def split(self, record: Fields) -> list[Fields]:
        """The record once for each element of its list, which stands in the list's place."""
        each = self._each or self._list_of_items(record)
        elements = as_object(each.read(record)) if each else None
        if each is None or not isinstance(elements, list):
            return [record]
        if len(elements) > MAX_ELEMENTS:
            raise ValueError(f"{each.text} has more than {MAX_ELEMENTS:,} elements")
        steps = each.text.split(".")
        if not self._each:
            return [_replaced(record, steps[:-1], element) for element in elements]
        return [_with_element(record, steps, element) for element in elements]

    def _list_of_items(self, record: Fields) -> FieldPath | None:
        """Trackers put an order's products in a list, where other events have their one product."""
        if not self._item_steps[1:] or self._paths["item"].read(record) is not None:
            return None
        *outer, name = self._item_steps
        holder = FieldPath(".".join(outer)).read(record)
        lists = [
            key
            for key, value in (holder.items() if isinstance(holder, dict) else ())
            if isinstance(value, list) and value and DOTTED.fullmatch(key) and "." not in key
            if all(isinstance(element, dict) and name in element for element in value)
        ]
        return FieldPath(".".join([*outer, *lists])) if len(lists) == 1 else None

    def parts(self, record: Fields) -> list[tuple[str, Fields]]:
        """Those of `split` that are not skipped, each with what sets its id apart."""
        parts = enumerate(self.split(record))
        return [(f"#{at}" * bool(self._each), it) for at, it in parts if not self.is_skipped(it)]

    def meaning_of(self, theirs: Any) -> str:
        """Our action or type for their name of an event. Empty if it is to be passed over."""
        ours = self._actions.get(str(theirs), self._actions.get(OTHER_NAMES))
        if ours is None:
            self.notify(f"passing over events named {shown(theirs)}, which `actions` lacks")
        return ours if ours and theirs is not None else ""

    def events(self, record: Fields, is_row: bool = False) -> list[Fields]:
        """The fields of each event in the record; none if it is passed over."""
        found = []
        for suffix, part in self.parts(record):
            fields = self.fields(part, is_row)
            if fields is None or ((is_row or not self.is_plain) and not _read_count(fields)):
                continue
            if part is not record and "revenue" in record and "revenue" not in self._paths:
                fields.pop("revenue", None)  # The order's total would count for each line.
            if suffix and isinstance(fields.get("id"), str | int):
                fields["id"] = f"{fields['id']}{suffix}"
            if fields.get("timestamp", "") is None and self.lacks(part, "timestamp"):
                self.notify(f"records with no {self._paths['timestamp'].text} take Kafka's time")
            found.append(fields)
        if "from" in self._paths and not is_row:
            return self._with_merge(found, record)
        return found

    def _with_merge(self, found: list[Fields], record: Fields) -> list[Fields]:
        """Any record with two ids says that they are one user, such as Segment's `identify`."""
        found = [fields for fields in found if fields.get("type") != "merge"]
        merge = {
            name: self._paths[name].read(record) if name in self._paths else record.get(name)
            for name in ("user", "from", "timestamp")
        }
        if not are_two_ids(merge["user"], merge["from"]) or self.is_skipped(record):
            return found
        if self._mapping.fields["from"] == self._mapping.fields.get("session"):
            merge["from"] = SESSION_PREFIX + to_id(merge["from"], "from")
        self._read_time(merge)
        # A login is about no item.
        others = [it for it in found if it.get("item") is not None or it.get("type") in _ITEMLESS]
        return [*others, merge | {"type": "merge"}]

    def parsed(self, fields: Fields, scale: Scale, now: float | None) -> Event:
        """`parse_event`, with errors that name the topic's field where it is missing."""
        try:
            return parse_event(fields, scale, now)
        except ValueError as error:
            ours = str(error).partition(" ")[0]
            if ours == "rating" and "rating" not in fields:
                ours = "action"
            if ours in self._paths and fields.get(ours) is None:
                theirs = self._paths[ours].text
                raise ValueError(f"{ours} is missing: the record has no {theirs}") from None
            raise

    def fields(self, record: Fields, is_row: bool) -> Fields | None:
        """A database row's own `type` and `id` columns mean nothing to us."""
        fields = record.copy()
        is_shelf = fields.get("type") == "shelf" and "name" in fields
        if is_shelf and not (is_row or self._mapping.actions):
            return fields
        for name in self._dropped:
            fields.pop(name, None)
        if is_row or (self._names_action and fields.get("type") not in KINDS):
            fields.pop("type", None)
        row_id = fields.pop("id", None) if is_row or not self._reads_id else None
        for ours, path in self._paths.items():
            fields[ours] = path.read(record)
        session = fields.pop("session") if "session" in self._paths else None
        if session not in (None, "") and fields.get("user") in (None, ""):
            fields["user"] = SESSION_PREFIX + to_id(session, "session")
        if self._constants:
            self._add_constants(fields, record)
        if self._mapping.actions and not self._translate_action(fields, is_row):
            return None
        for name in () if self.is_plain else _DEFAULTED:
            if fields.get(name, "") is None:
                del fields[name]
        if not self._reads_id:
            is_interaction = fields.get("action") is not None and fields.get("rating") is None
            fields["id"] = fields.pop(EVENT_ID, row_id if is_interaction and not is_row else None)
        if is_row or not self.is_plain:
            self._read_numbers(fields)
            self._read_extras(fields)
        self._read_time(fields, may_be_day=is_row or not self.is_plain)
        return fields

    def _read_time(self, fields: Fields, may_be_day: bool = True) -> None:
        if may_be_day and _is_day(day := fields.get("timestamp")):
            fields["timestamp"] = f"{str(day)[:4]}-{str(day)[4:6]}-{str(day)[6:]}"
        if self.zone and isinstance(moment := fields.get("timestamp"), str | date):
            with suppress(ValueError):  # The parser says what is wrong.
                fields["timestamp"] = to_time(moment, math.inf, self.zone)

    def _add_constants(self, fields: Fields, record: Fields) -> None:
        fields.update(self._constants)
        is_type_inferred = "type" not in self._mapping.constants and "type" in self._constants
        if is_type_inferred and "user" in record:
            # Our own events of every type, of which only the items' fields have other names.
            fields["type"] = record.get("type")

    def _translate_action(self, fields: Fields, is_row: bool) -> bool:
        """False if the record is to be passed over, as a page's view among named events is."""
        field = "type" if fields.get("action") is None else "action"
        if field == "type" and field in self._constants:
            return True
        is_unnamed = self._names_action and fields.get("rating") is None and not is_row
        if fields.get(field) is None and not is_unnamed:
            return True
        if not (ours := self.meaning_of(fields.get(field))):
            return False
        if ours in KINDS:
            fields["type"], fields["action"] = ours, None
        else:
            fields["type"], fields["action"], fields["rating"] = "interaction", ours, None
        return True

    def _read_numbers(self, fields: Fields) -> None:
        for name in _NUMBERS:
            if type(value := fields.get(name)) is str:
                with suppress(ValueError):
                    fields[name] = number(value, name)

    def _read_extras(self, fields: Fields) -> None:
        """Unless the mapping names it, a field that is called like ours may be something else."""
        for name in fields.keys() & EXTRAS if fields.get("type") != "item" else ():
            if is_extra(name, fields[name]):
                fields[name] = extra(name, fields[name])
            elif name not in self._paths and name not in self._constants:
                self.notify(f"passing over values of {name} that cannot be an event's {name}")
                del fields[name]

    def column_time(self, value: Any) -> Any:
        """Without their schema, dates are counts of days, and clock times look like Unix time."""
        if type(value) is not int:
            return value
        if value in _DAY_NUMBERS:
            value = int(value * DAY) * 1000
        if self.zone is None or value < 1e11:
            return value
        with suppress(OverflowError, OSError):
            clock = datetime.fromtimestamp(to_time(value, math.inf), UTC)
            return clock.replace(tzinfo=self.zone)
        return value

    def columns(
        self, theirs: Column, records: list[Fields], are_rows: bool = False
    ) -> Column | None:
        """What `events` gives, a column at once; None if this mapping is too rich for that."""
        mapping = self._mapping
        is_rich = self._each or self._skip_if or mapping.actions or "session" in self._paths
        if is_rich or "from" in self._paths or self.zone or mapping.is_for_items:
            return None

        def checked(name: str) -> list[Any] | None:
            values = column(name)
            if name == "timestamp" and values:
                is_unix_time = set(map(type, values)) == {int} and min(values) > 1e8
                if not is_unix_time and any(map(_is_day, values)):
                    raise ValueError("some times are days")
            return values

        def column(name: str) -> list[Any] | None:
            if name in self._constants:
                return [self._constants[name]] * len(records)
            if path := self._paths.get(name):
                found = theirs(path.text) if path.is_name else list(map(path.read, records))
                if name not in EXTRAS and (found is None or None in found):
                    raise ValueError(f"some records have no {path.text}")
                return found
            if name == "id" and not self._reads_id:
                if (ids := column(EVENT_ID)) or column("rating"):
                    return ids
                if column("type"):
                    raise ValueError("the id depends on the record")
            values = None if name in self._dropped else theirs(name)
            if name == "type" and self._names_action and values:
                return values if any(map(KINDS.__contains__, values)) else None
            return values

        return column if self.is_plain and not are_rows else checked


def are_two_ids(user: Any, other: Any) -> bool:
    return user not in (None, "") and other not in (None, "") and str(user) != str(other)


def _is_day(time: Any) -> bool:
    """Such as 20240131, which as Unix time would be in August 1970."""
    return type(time) in (int, str) and _DAY.fullmatch(str(time)) is not None


def _read_count(fields: Fields) -> bool:
    """A negative count is a cancellation. False for a count of zero, where nothing happened."""
    is_interaction = fields.get("action") is not None and fields.get("rating") is None
    if fields.get("count") is None or not is_interaction:
        return True
    count = signed_count(fields["count"])
    fields["count"] = abs(count)
    if count < 0:
        fields["action"] = cancellation_of(to_action(fields["action"]))
    return count != 0


def _with_element(record: Fields, steps: list[str], element: Any) -> Fields:
    part = _replaced(record, steps, element)
    if isinstance(element, dict):
        # A line's `id` is not the event's, and a record's own fields keep their names.
        part = {name: value for name, value in element.items() if name != "id"} | part
    return part


def _replaced(record: Fields, steps: list[str], value: Any) -> Fields:
    if (name := ".".join(steps)) in record:
        return record | {name: value}
    return record | {steps[0]: _replaced(as_object(record[steps[0]]), steps[1:], value)}
