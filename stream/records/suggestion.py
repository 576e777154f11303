"""A mapping that may fit a topic, from the names in a sample of its records."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from ..files.columns import is_usual_name
from .debezium import as_capture
from .mapper import USUAL_ACTIONS
from .mapping import RecordMapping

Steps = tuple[str, ...]

MAX_DEPTH = 4
MAX_EVENT_NAMES = 30
_EVENT_ID = re.compile(r"(event|message|insert)[_-]?id", re.IGNORECASE)
# The first that matches an event's name says what it means.
_MEANINGS = {
    "remov|cancel|refund|start|abandon|list.?view|view.*(list|cart)|cart.?view|unlike": "",
    "dislike": "dislike",
    "purchas|buy|bought|order": "purchase",
    "like|favou?rit|wish": "like",
    "cart|basket|added": "cart",
    "click|select": "click",
    "view|play|watch|read": "view",
}


def suggest(documents: list[Any]) -> RecordMapping | None:
    """None if the names do not show where the item is."""
    sample = _Sample(documents)
    found = {field: sample.paths_for(field) for field in ("user", "item", "rating", "action")}
    if not found["user"]:
        return _for_items(sample)
    if not found["item"]:
        return None
    found |= {field: sample.paths_for(field) for field in ("timestamp", "id", "count")}
    if not found["action"] and not found["rating"] and ("type",) in sample.values:
        found["action"] = [("type",)]
    names = [name for path in found["action"][:1] for name in sample.values[path]]
    actions = _actions([str(name) for name, _ in Counter(names).most_common(MAX_EVENT_NAMES)])
    if actions:
        found["rating"] = []
    lists = [sample.lists[path] for path in found["item"] if path in sample.lists]
    each = ".".join(lists[0]) if lists else None
    is_unnamed = not found["action"] and not found["rating"]
    constants = {"action": "purchase" if each else "view"} if is_unnamed else {}
    return RecordMapping(sample.fields(found), constants, actions, each=each)


def _for_items(sample: "_Sample") -> RecordMapping | None:
    found = {field: sample.paths_for(field)[:1] for field in ("item", "title", "tags", "text")}
    found["item"] = found["item"] or [path for path in [("id",)] if path in sample.values]
    if not found["item"] or not (found["title"] or found["tags"]):
        return None
    return RecordMapping(sample.fields(found), {"type": "item"})


def _actions(names: list[str]) -> dict[str, str]:
    return {
        name: next((ours for words, ours in _MEANINGS.items() if re.search(words, name, re.I)), "")
        for name in names
        if name not in USUAL_ACTIONS
    }


class _Sample:
    def __init__(self, documents: list[Any]) -> None:
        self.values: dict[Steps, list[Any]] = defaultdict(list)
        self.lists: dict[Steps, Steps] = {}
        """For a path into the elements of a list, the list's path."""
        self._holders: dict[Steps, set[int]] = defaultdict(set)
        for number, record in enumerate(_records(documents)):
            for path, value in self._leaves(record, (), ()):
                self.values[path].append(value)
                self._holders[path].add(number)

    def _leaves(self, value: Any, path: Steps, within: Steps) -> Iterator[tuple[Steps, Any]]:
        if isinstance(value, dict):
            for name, inner in value.items() if len(path) < MAX_DEPTH else ():
                yield from self._leaves(inner, (*path, name), within)
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            for element in () if within else value:
                yield from self._leaves(element, path, path)
        elif value is not None:
            if within:
                self.lists[path] = within
            yield path, str(value) if isinstance(value, list) else value

    def paths_for(self, field: str) -> list[Steps]:
        """The best path, and then any that the records without it have."""
        ranks = {path: _rank(field, path) for path in self.values}
        fitting = [path for path, rank in ranks.items() if rank]
        fitting.sort(key=lambda path: (-ranks[path], len(path), -len(self._holders[path])))
        chosen: list[Steps] = []
        covered: set[int] = set()
        for path in fitting:
            if not self._holders[path] <= covered:
                chosen.append(path)
                covered |= self._holders[path]
        return chosen

    def fields(self, found: dict[str, list[Steps]]) -> dict[str, str]:
        texts = {field: _expression(paths) for field, paths in found.items() if paths}
        return {field: text for field, text in texts.items() if text != field or field == "id"}


def _records(documents: list[Any]) -> Iterator[dict[str, Any]]:
    for document in documents:
        for record in document if isinstance(document, list) else [document]:
            if isinstance(record, dict):
                try:
                    capture = as_capture(record)
                except ValueError:
                    continue
                yield (capture.after or {}) if capture else record


def _rank(field: str, path: Steps) -> int:
    """Higher for a better name, as `user_id` or `user.id` is for the user; 0 if it does not fit."""
    name = "".join(path[-2:]) if path[-1].lower() == "id" else path[-1]
    if field == "id":
        return int(bool(_EVENT_ID.fullmatch(name)))
    if is_usual_name(field, name):
        return 2 + name.lower().endswith("id")
    return int(field == "user" and is_usual_name("session", name))


def _expression(paths: list[Steps]) -> str:
    if len(paths) == 1 and all(re.fullmatch(r"[\w@$-]+", step) for step in paths[0]):
        return ".".join(paths[0])
    return " || ".join(".".join(map(_identifier, path)) for path in paths)


def _identifier(name: str) -> str:
    return name if name.isidentifier() and name.isascii() else json.dumps(name)
