"""Which column holds what, by the columns' names and by their values.

A file is read by this layout unless it leaves a question. For a topic it is a suggestion.
"""

import re
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from ..extras import EXTRAS, RATING_EXTRAS
from ..values import listed, shown
from . import contents, names
from .conversion import is_extra
from .mapping import ALL_FIELDS, FIELDS, RecordMapping
from .sample import Sample

# The fields of each kind of table: those it must have, and those it may have.
KINDS = {
    "rating": (("user", "item", "rating"), ("session", "action", "count", "timestamp", "id")),
    "trust": (("user", "trustee"), ("value", "timestamp")),
    "interaction": (("user", "item"), ("session", "action", "count", "timestamp", "id")),
    "item": (("item",), ("title", "tags", "text", "hidden", "deleted")),
}
MOST_STATES = 20
DESCRIPTION = ("title", "tags", "text")
"""Beside events, these are taken only if they are named."""


@dataclass
class Layout:
    kind: str
    fields: dict[str, str]
    """The path of each field."""
    attributes: dict[str, str] = field(default_factory=dict)
    personal: list[str] = field(default_factory=list)
    """Columns of items that are no attributes, since they look like a person's details."""
    unused: list[str] = field(default_factory=list)
    action: str | None = None
    """That of rows which name none, if the table shows it."""
    each: str | None = None
    row_time: str | None = None
    """The column that seems to say which of an item's rows is the latest, if none is named."""
    is_settled: bool = False
    """Whether the user has said that the table holds items."""
    question: str | None = None
    is_guess: bool = False
    """Whether the question is about the layout as a whole."""

    @property
    def cells(self) -> dict[str, str]:
        """The path of each column that a block of such rows has."""
        return self.fields | ({"row_time": self.row_time} if self.row_time else {})


def find_layout(
    sample: Sample, named: dict[str, str], given: RecordMapping, has_action: bool = False
) -> Layout | None:
    """`named` has the paths that the user gave, and an empty one for a field that is ruled out.

    `has_action` says that the user named an action for rows which have none.
    """
    finder = _Finder(sample, named, given, has_action)
    return finder.items() if finder.describes_items() else finder.events()


def _answer(field: str, path: str) -> str:
    return "--columns " + shlex.quote(f"{field}={path.strip()}")


def _quoted(text: str) -> str:
    """For a shell. JMESPath's text stands in single quotes, which `shlex` makes hard to read."""
    return shlex.quote(text) if re.search(r'["$`!\\]', text) else f'"{text}"'


class _Finder:
    def __init__(
        self, sample: Sample, named: dict[str, str], given: RecordMapping, has_action: bool
    ) -> None:
        self._sample, self._given, self._has_action = sample, given, has_action
        self._named = dict.fromkeys(given.constants.keys() & ALL_FIELDS, "") | named
        if given.constants.get("type") == "item":
            self._named.setdefault("user", "")
        # An element's fields are also at the top of its record.
        taken = {part.strip() for path in named.values() for part in (path, *path.split("||"))}
        self._taken = taken | {path.removeprefix(f"{given.each}.") for path in taken}
        self._free = {it: sample.name_of(it) for it in sample.values if it not in self._taken}
        """The simplified name of each column that holds no field so far."""
        self._questions: list[str] = []

    def describes_items(self) -> bool:
        if self._named.get("user") == "":
            return not self._found("session") or "type" in self._given.constants
        people = [path for name in ("user", "session") for path in self._found(name)]
        if any(path not in self._sample.lists for path in people) or self._found("rating", 1):
            return False
        has_price = self._called(names.ITEM_DETAIL, 1) and not self._found("timestamp")
        return bool(has_price or any(self._found(name, 1) for name in KINDS["item"][1]))

    def items(self) -> Layout | None:
        """Where rows could also be somebody's orders, the user must say that they are not."""
        sample, is_settled = self._sample, self._named.get("user") == ""
        contacts = self._holding(contents.is_contact)
        signs = [] if is_settled else [*dict.fromkeys(self._signs_of_events() + contacts)]
        if signs and (orders := _Finder(sample, self._named, self._given, True).events()):
            orders.question, orders.is_guess = self._about_orders(signs), True
            return orders
        keys = [path for key in ("id", "handle") for path in self._free if self._free[path] == key]
        keys = [path for path in keys if sample.depth_of(path) == 1][:1]
        found = self._found("item", 1)
        is_own = "item" in self._named or (
            found and sample.values[found[0]] and names.rank("item", self._free[found[0]]) > 1
        )
        if not (key := self._one("item", found if is_own else keys or found)):
            return None
        fields = {"item": key} | self._each_of(KINDS["item"][1], 1)
        layout = Layout("item", fields, is_settled=is_settled)
        if "timestamp" in self._named:
            fields |= self._each_of(["timestamp"])
        else:
            times = self._called(names.EDIT_TIME, 1) + self._found("timestamp", 1)
            layout.row_time = next((path for path in times if sample.values[path]), None)
        wanted = self._given.attributes
        for path, name in self._free.items():
            *outer, last = sample.steps[path]
            label = sample.labels.get(path, last if outer == ["attributes"] else path).strip()
            if wanted is not None:
                layout.attributes |= {label: path} if label in wanted else {}
            elif outer not in ([], ["attributes"]) or name in ("", "id"):
                continue
            elif path in contacts or contents.is_personal_name(label):
                layout.personal.append(label)
            else:
                layout.attributes[label] = path
        layout.attributes |= {name: it for name, it in self._named.items() if name not in FIELDS}
        if signs:
            self._questions.append(self._about_orders(signs))
        return self._finished(layout)

    def _signs_of_events(self) -> list[str]:
        """Orders' numbers, people's names, known actions, or a quantity with its time."""
        values = self._sample.values
        people = [
            it
            for it in self._free
            if contents.is_personal_name(it) and it not in self._sample.lists
        ]
        actions = [it for it in self._found("action", 1) if contents.usual_actions(values[it])]
        times = [it for it in self._found("timestamp", 1) if not names.ROW_TIME.search(it)]
        sales = self._found("count", 1) if times else []
        orders = list(filter(names.is_of_an_order, self._free))
        return orders + self._called(names.BUYER) + people + actions + sales

    def events(self) -> Layout | None:
        fields = self._each_of(("user", "session", "item", "trustee", "action"))
        is_named = "action" in fields or "action" in self._given.constants
        ratings = self._found("rating", 1 if is_named else None)
        # The value of a purchase is its price.
        is_price = is_named and [self._free.get(path) for path in ratings] == ["value"]
        is_trust = "trustee" in fields and "item" not in fields
        if not (is_price or is_trust) and (rating := self._one("rating", ratings)):
            fields["rating"] = rating
        if not (is_named or "rating" in fields or is_trust):
            fields |= self._action()
        if "item" not in fields and (artist := self._one("item", self._found("artist"))):
            fields["item"] = artist
        has_counts = "rating" not in fields or "action" in fields
        fields |= self._each_of(["value"] if is_trust else ["count"] * has_counts)
        fields |= self._time()
        extras = {} if is_trust else self._extras(EXTRAS if has_counts else RATING_EXTRAS)
        fields |= {} if is_trust else self._missing_id(fields)
        held = {*fields, *self._given.constants, *(["user"] if "session" in fields else [])}
        kind = next((kind for kind, (must, _) in KINDS.items() if held >= {*must}), "item")
        if kind == "item":
            return None
        further = ("id", "from", *DESCRIPTION) if kind != "trust" else ()
        fields |= {name: path for name in further if (path := self._named.get(name))}
        taken = (*KINDS[kind][0], *KINDS[kind][1], *further)
        layout = Layout(kind, {name: fields[name] for name in taken if name in fields} | extras)
        if kind == "interaction":
            self._ask_about_ratings()
            is_order = any(map(names.is_of_an_order, self._sample.values))
            layout.action = "purchase" if is_order and "action" not in fields else None
        self._ask_about_undone_rows()
        self._ask_about_nesting(layout)
        return self._finished(layout)

    def _extras(self, wanted: Iterable[str]) -> dict[str, str]:
        """Unless it is named, a column must hold what the field may, and no order's total."""
        sample, fields = self._sample, {}
        for name in wanted:
            found = self._found(name, 1)[:1]
            if found and name not in self._named:
                is_total = name == "revenue" and (self._given.each or sample.lists)
                if is_total or not all(is_extra(name, it) for it in sample.values[found[0]]):
                    continue
            if path := self._one(name, found):
                fields[name] = path
        return fields

    def _finished(self, layout: Layout) -> Layout:
        for name, path in self._named.items():
            if path and name not in (*layout.fields, *layout.attributes, "type"):
                self._questions.append(f"a table of {layout.kind}s has no {name}; leave it out")
        used = {
            *layout.fields.values(),
            *layout.attributes.values(),
            *layout.personal,
            *self._taken,
        }
        unused = (path for path in self._sample.values if path not in used)
        layout.unused = [path for path in unused if names.simplified(path)]
        layout.question = next(iter(self._questions), None)
        return layout

    def _found(self, field: str, depth: int | None = None) -> list[str]:
        """The columns that are likeliest by their name. One that is empty comes last."""
        if field in self._named:
            return [path] if (path := self._named[field]) else []
        sample = self._sample
        ranks = {
            path: (bool(sample.values[path]), -sample.depth_of(path), rank)
            for path, name in self._free.items()
            if (rank := names.rank(field, name)) and depth in (None, sample.depth_of(path))
        }
        best = max(ranks.values(), default=None)
        return [path for path, rank in ranks.items() if rank == best]

    def _one(self, field: str, rivals: list[str]) -> str | None:
        """Take the first for the field. Records that lack it may have another in its place."""
        if not rivals:
            return None
        holders, chosen = self._sample.holders, rivals[:1]
        if field in ("user", "item") and field not in self._named:
            for path, name in self._free.items():
                covered = set().union(*(holders[one] for one in chosen))
                if covered and names.rank(field, name) and not holders[path] <= covered:
                    chosen.append(path)
        if len(rivals) > 1 and (len(chosen) == 1 or holders[rivals[0]] & holders[rivals[1]]):
            self._questions.append(
                f"the {field} could be in any of {listed(rivals)}; "
                f"choose one, as in {_answer(field, rivals[0])}"
            )
        for path in chosen:
            self._free.pop(path, None)
        return " || ".join(map(self._sample.in_jmespath, chosen)) if chosen[1:] else chosen[0]

    def _each_of(self, fields: Iterable[str], depth: int | None = None) -> dict[str, str]:
        return {
            name: path for name in fields if (path := self._one(name, self._found(name, depth)))
        }

    def _called(self, pattern: re.Pattern[str], depth: int | None = None) -> list[str]:
        paths = (path for path, name in self._free.items() if pattern.fullmatch(name))
        return [path for path in paths if depth in (None, self._sample.depth_of(path))]

    def _holding(self, test: Callable[[Any], object]) -> list[str]:
        values = self._sample.values
        return [path for path in self._free if contents.share(values[path], test) >= 0.5]

    def _meaningful(self) -> list[str]:
        """The free columns that might change what a row means."""
        return [
            path
            for path, name in self._free.items()
            if not (name.endswith("id") or names.NO_MEANING.fullmatch(name))
            and path not in self._sample.lists
        ]

    def _action(self) -> dict[str, str]:
        if "action" in self._named:
            return {}
        values_of, possible = self._sample.values, []
        inner = [path for path in self._found("type") if contents.usual_actions(values_of[path])]
        sure = self._found("type", 1) or inner
        for path in [] if sure else self._meaningful():
            values = values_of[path]
            known = contents.usual_actions(values)
            if not known or contents.could_be_ratings(values):
                continue
            if len({*known}) > 1 and 2 * len(known) >= len(values):
                sure.append(path)
            elif 3 * len(known) >= len(values) and not contents.undone_states(values):
                possible.append(path)
        if possible and not (sure or self._has_action):
            self._questions.append(
                f"the column {shown(possible[0])} could be the action; pass "
                f"{_answer('action', possible[0])} if so, or action= if not"
            )
        return {"action": chosen} if (chosen := self._one("action", sure)) else {}

    def _time(self) -> dict[str, str]:
        if "timestamp" in self._named:
            return self._each_of(["timestamp"])
        sample, by_name = self._sample, self._found("timestamp")
        columns = dict.fromkeys([*by_name, *self._meaningful()])
        grains = {path: contents.time_grain(sample.values[path]) for path in columns}
        days = [path for path in columns if grains[path] == contents.A_DAY]
        clocks = [path for path in columns if contents.are_clock_times(sample.values[path])]
        if len(days) == len(clocks) == 1 and {*days, *clocks} & {*by_name}:
            parts = ", ".join(map(sample.in_jmespath, days + clocks))
            del self._free[days[0]], self._free[clocks[0]]
            return {"timestamp": f"join(' ', [{parts}])"}
        own = [
            path
            for path in columns
            if not names.OTHER_TIME.fullmatch(names.simplified(path))
            and (path in by_name or grains[path] > contents.MAYBE_A_DAY)
        ]
        usual = [path for path in own if names.rank("timestamp", self._free[path])]
        filled = [path for path in usual if sample.values[path]]
        rivals = filled or [path for path in own if sample.values[path]] or usual
        finest = max((grains[path] for path in rivals), default=contents.NO_TIME)
        rivals = [path for path in rivals if grains[path] == finest]
        dated = [it for it in columns if grains[it] or names.PERIOD.fullmatch(self._free[it])]
        if dated and not rivals:
            self._questions.append(
                f"the column {shown(dated[0])} could be the time of each row; pass "
                f"{_answer('timestamp', dated[0])} if so, or timestamp= if not"
            )
        path = self._one("timestamp", [path for path in rivals if path in by_name] or rivals)
        return {"timestamp": path} if path else {}

    def _missing_id(self, fields: dict[str, str]) -> dict[str, str]:
        """Users may be known by e-mail. Users or items of an unknown name are what is left."""
        held = {"user" if name == "session" else name for name in (*fields, *self._named)}
        missing = [name for name in ("user", "item") if name not in held]
        addresses = self._holding(lambda value: contents.EMAIL.search(str(value)))
        if missing == ["user"] and addresses:
            self._questions.append(f"pass {_answer('user', addresses[0])} if that is the user")
            return {"user": addresses[0]}
        is_described = missing == ["user"] and self._found("title")
        if len(missing) != 1 or is_described or not fields.keys() & {"rating", "action"}:
            return {}
        left = [
            path
            for path, name in self._free.items()
            if self._sample.values[path]
            and not names.NO_MEANING.fullmatch(name)
            and not any(names.rank(other, name) for other in FIELDS)
        ]
        left = [path for path in left if self._free[path].endswith("id")] or left
        return {missing[0]: left[0]} if len(left) == 1 and self._one(missing[0], left) else {}

    def _ask_about_ratings(self) -> None:
        is_settled = self._named.keys() & {"rating", "count"} or self._given.constants
        for path in [] if is_settled or self._has_action else self._meaningful():
            values = self._sample.values[path]
            if self._sample.depth_of(path) == 1 and contents.could_be_ratings(values):
                self._questions.append(
                    f"the column {shown(path)} could be the rating; pass {_answer('rating', path)} "
                    f"if so, count={path} if it counts how often, action={path} if it says what "
                    f"was done, timestamp={path} if it says when, or rating= if it is none of these"
                )

    def _ask_about_undone_rows(self) -> None:
        for path in [] if self._given.skip_if is not None else self._meaningful():
            values, condition = self._sample.values[path], self._sample.in_jmespath(path)
            if states := len(values) <= MOST_STATES and contents.undone_states(values):
                condition = " || ".join(f"{condition} == '{state}'" for state in states)
            elif not (names.UNDONE.fullmatch(self._free[path]) and contents.are_ever_set(values)):
                continue
            self._questions.append(
                f"the column {shown(path)} says that some rows were undone; pass --skip-if "
                f"{_quoted(condition)} to leave them out, or --skip-if '' to keep them"
            )

    def _ask_about_nesting(self, layout: Layout) -> None:
        paths = layout.fields.get("item", "").split(" || ")
        layout.each = next(filter(None, map(self._sample.lists.get, paths)), None)
        if layout.each:
            self._questions.insert(0, f"the items are in a list; pass --each {layout.each}")
            layout.is_guess = True
            layout.action = None if "action" in layout.fields else "purchase"
        sample, is_told = self._sample, self._given.actions or self._given.skip_if is not None
        is_nested = all(path in sample.values and sample.depth_of(path) > 1 for path in paths)
        about_items = set().union(*(sample.holders[path] for path in paths))
        lacks_items = is_nested and 0 < len(about_items) < sample.records
        if lacks_items and "action" in layout.fields and not is_told:
            self._questions.append("some events are about no item; pass --map-action or --skip-if")
            layout.is_guess = True

    def _about_orders(self, signs: list[str]) -> str:
        return (
            f"no column is known as the user, but {listed(signs)} would fit a table of orders; "
            "pass --columns user=NAME if it is one, or user= if it describes items"
        )
