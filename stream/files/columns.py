"""Which column holds what: from usual names, or from `--columns`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from ..values import shown

# The fields of each kind of table: those it must have, and those it may have.
KINDS = {
    "rating": (("user", "item", "rating"), ("timestamp", "type", "action", "count", "id")),
    "trust": (("user", "trustee"), ("value", "timestamp")),
    "interaction": (("user", "item"), ("session", "action", "count", "timestamp", "type", "id")),
    "item": (("item",), ("title", "tags", "text", "hidden", "deleted")),
}
_FIELDS = tuple(dict.fromkeys(field for must, may in KINDS.values() for field in must + may))
_NOUNS = {
    "user": "user customer reviewer rater member visitor trustor truster",
    "item": "item movie film product book article song track game anime business recipe",
    "artist": "artist",
    "trustee": "trustee trusted",
    "session": "session usersession visit anonymous cookie",
}
_OTHER_NAMES = {
    "user": "uid username",
    "item": "iid asin parentasin isbn sku stockcode",
    "rating": "ratings score stars star overall rate value ratingvalue starrating "
    "userrating movierating bookrating",
    "action": "event eventtype eventname actiontype interaction interactiontype behavior "
    "behaviour behaviortype",
    "count": "quantity qty plays playcount listencount",
    "timestamp": "time date datetime ts unixtime ratedat createdat daterated ratingdate "
    "ratingtime reviewdate unixreviewtime eventtime",
    "value": "trust trustvalue weight",
    "title": "name movietitle productname",
    "tags": "genres genre categories category",
    "text": "description overview",
}
# Taken for the time only where no column has one of the names above.
_RARER_TIMES = re.compile(
    r"when|(?:unix|epoch|(?:rat|review)(?:ed|ing)?|created|updated|modified|submitted|event|order"
    r"|invoice|purchase)?(?:timestamp|datetime|time|date|ts|epoch|at|on)(?:ms|millis|utc)?"
)
_ITEM_DETAILS = re.compile(r"price|brand|(in)?stock")
# Columns that hold neither users nor items, although they may hold numbers or ids.
_OTHER_THINGS = re.compile(
    r"(row|line|event|review|rating|order|invoice|transaction|category|brand|store)?"
    r"(id|no|number)|(unit)?price|year|index|unnamed\d*|"
)
HOW_TO_NAME = (
    "say what they hold, in order (--columns user,item,-,rating,timestamp, with - for one to "
    "skip) or by name (--columns user=NAME,item=NAME,rating=NAME). A user-by-item matrix must "
    "first be unfolded into one row for each rating"
)
EXTRA = "+"
"""Stands before the name of a column that holds no field."""


@dataclass(frozen=True)
class Layout:
    kind: str
    names: Sequence[str]
    """Of all columns, as the file has them."""
    positions: dict[str, int]
    """The column of each field."""
    extras: dict[str, int]
    """An item's attributes; or, beside interactions, the columns that might hold a rating."""
    is_settled: bool = False
    """Whether `--columns` has ruled out another kind."""

    def select(self) -> dict[str, pl.Expr]:
        extras = {EXTRA + name: at for name, at in self.extras.items()}
        return {field: pl.nth(at) for field, at in (self.positions | extras).items()}


class Columns:
    """What `--columns` says, if anything."""

    def __init__(self, text: str | None) -> None:
        entries = [entry.strip() for entry in text.split(",")] if text else []
        pairs = [entry.partition("=") for entry in entries]
        self._named = {field.strip().lower(): name for field, equals, name in pairs if equals}
        self.ordered = [] if self._named else entries
        if self._named and (len(self._named) < len(entries) or self._named.keys() - set(_FIELDS)):
            raise ValueError(
                f"--columns by name takes FIELD=NAME, once each, for {', '.join(_FIELDS)}"
            )

    def by_name(self, names: Sequence[str], by_elimination: bool = False) -> Layout | None:
        """The layout that these column names give, if they are a header."""
        known = list(map(_simplified, names))
        wanted = {field: _simplified(name) for field, name in self._named.items()}
        if any(name and name not in known for name in wanted.values()):
            return None
        fixed = {field: [known.index(name)] if name else [] for field, name in wanted.items()}
        return _layout(names, fixed, by_elimination)

    def of_header(self, names: Sequence[str]) -> Layout:
        if not self.ordered:
            if layout := self.by_name(names, by_elimination=True):
                return layout
            raise ValueError(
                f"cannot find the user and item among the columns {listed(names)}; pass --columns "
                f"user= if they describe items, or {HOW_TO_NAME}"
            )
        layout = _layout(self.ordered, {}, by_elimination=False)
        if layout is None:
            raise ValueError(
                "--columns must include user and item; or user and trustee; or item and title"
            )
        if len(self.ordered) != len(names):
            raise ValueError(
                f"--columns lists {len(self.ordered)} columns, but there are {len(names)}; "
                "write - for one to skip"
            )
        return replace(layout, names=names)

    def __bool__(self) -> bool:
        return bool(self._named or self.ordered)


def listed(cells: Sequence[str]) -> str:
    return ", ".join(map(shown, cells[:20]))


def is_usual_name(field: str, name: str) -> bool:
    return bool(_matches(field, {0: _simplified(name)}))


def names_users(cell: str) -> bool:
    return bool(_matches("user", {0: _simplified(cell)}))


def _layout(
    names: Sequence[str], fixed: dict[str, list[int]], by_elimination: bool
) -> Layout | None:
    free = {at: _simplified(name) for at, name in enumerate(names) if [at] not in fixed.values()}
    # Many an `id` is an order's, which would pass its other lines off as repeats.
    found = {field: [] if field == "id" else _matches(field, free) for field in _FIELDS} | fixed
    if found["action"] and [free.get(at) for at in found["rating"]] == ["value"]:
        found["rating"] = []  # the value of a purchase is its price
    if fixed.get("user") == [] and not found["session"]:
        found["rating"] = []  # an item's mean
    if not (found["user"] or found["rating"]):
        found["user"], found["session"] = found["session"], []
    if found["user"] and not found["item"]:
        found["item"] = _matches("artist", free)  # In a table of items it is an attribute.
    if by_elimination:
        found |= _last_id(found, free)
    describes_items = not (found["user"] or found["rating"]) and (
        any(found[field] for field in KINDS["item"][1])
        or "user" in fixed
        or (any(map(_ITEM_DETAILS.fullmatch, free.values())) and not found["timestamp"])
    )
    if describes_items and not found["item"]:
        found["item"] = [at for at, name in free.items() if name == "id"]
    if not found["rating"]:
        found["action"] = fixed.get("action", found["action"] or found["type"])
    elif not found["action"]:
        found["count"] = []
    for kind, (required, optional) in KINDS.items():
        if all(found[field] for field in required) and (kind != "item" or describes_items):
            positions = {f: _only(f, found[f], names) for f in required + optional if found[f]}
            rest = {at: name for at, name in free.items() if at not in positions.values()}
            ruling = {"user"} if kind == "item" else {"rating", "count"}
            extras = {names[at]: at for at, name in rest.items() if _is_extra(kind, name)}
            return Layout(kind, names, positions, extras, bool(ruling & fixed.keys()))
    return None


def _is_extra(kind: str, name: str) -> bool:
    if kind == "item":
        return not re.fullmatch(r"unnamed\d*|id|", name)
    return kind == "interaction" and not (name.endswith("id") or _OTHER_THINGS.fullmatch(name))


def _last_id(found: dict[str, list[int]], free: dict[int, str]) -> dict[str, list[int]]:
    """Where users or items have an unknown name, the one column that is left for them."""
    missing = [field for field in ("user", "item") if not found[field]]
    has_events = found["rating"] or found["action"]
    if len(missing) != 1 or not has_events or (missing == ["user"] and found["title"]):
        return {}
    known = {at for places in found.values() for at in places}
    left = [
        at for at, name in free.items() if at not in known and not _OTHER_THINGS.fullmatch(name)
    ]
    left = [at for at in left if free[at].endswith("id")] or left
    return {missing[0]: left} if len(left) == 1 else {}


def _only(field: str, places: list[int], names: Sequence[str]) -> int:
    if len(places) > 1:
        rivals = [names[at] for at in places]
        raise ValueError(
            f"the {field} could be in any of {listed(rivals)}; "
            f"choose one, as in --columns {field}={rivals[0].strip()}"
        )
    return places[0]


def _matches(field: str, names: dict[int, str]) -> list[int]:
    """The columns most likely to hold the field: `movie_id` before `item`, that before `film`."""
    nouns = _NOUNS.get(field, "").split()
    others = nouns + _OTHER_NAMES.get(field, "").split()
    ids = [[f"{field}id"], [f"{noun}id" for noun in nouns]] if nouns else []
    for usual in (*ids, [field], others):
        if matches := [at for at, name in names.items() if name in usual]:
            return matches
    return [
        at for at, name in names.items() if field == "timestamp" and _RARER_TIMES.fullmatch(name)
    ]


def _simplified(name: str) -> str:
    """Without case, punctuation, a note in brackets such as "(1-5)", or a type such as ":token"."""
    return re.sub(r"(?<=.)\([^()]*\)|:(?:token|float)(?:_seq)?$|[\W_]", "", name).casefold()
