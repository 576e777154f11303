"""Which column holds what: from usual names, from `--columns`, or from the order of MovieLens."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..values import shown

# The fields of each kind of file: those it must have, and those it may have.
KINDS = {
    "rating": (("user", "item", "rating"), ("timestamp", "type")),
    "trust": (("user", "trustee"), ("value", "timestamp")),
    "item": (("item",), ("title", "tags", "text", "hidden")),
}
_NOUNS = {
    "user": "user customer reviewer rater member visitor trustor truster",
    "item": "item movie film product book article song track game anime business recipe",
    "trustee": "trustee trusted",
}
_OTHER_NAMES = {
    "user": "uid username",
    "item": "iid asin parentasin isbn sku",
    "rating": "rating ratings score stars star overall rate value ratingvalue starrating "
    "userrating movierating bookrating",
    "timestamp": "timestamp time date datetime ts unixtime ratedat createdat daterated ratingdate "
    "ratingtime reviewdate unixreviewtime eventtime",
    "value": "value trust trustvalue weight",
    "title": "title name movietitle",
    "tags": "tags genres genre categories category",
    "text": "text description overview",
}
# Taken for the time only where no column has one of the names above.
_RARER_TIMES = re.compile(
    r"when|(?:unix|epoch|(?:rat|review)(?:ed|ing)?|created|updated|modified|submitted|event)?"
    r"(?:timestamp|datetime|time|date|ts|epoch|at|on)(?:ms|millis|utc)?"
)
_FIELDS = (*_NOUNS, "rating", "timestamp", "value", "title", "tags", "text", "hidden", "type")
HOW_TO_NAME = (
    "say what they hold, in order (--columns user,item,-,rating,timestamp, with - for one to "
    "skip) or by name (--columns user=NAME,item=NAME,rating=NAME)"
)


@dataclass(frozen=True)
class Layout:
    kind: str
    positions: dict[str, int]
    """The column of each field."""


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

    def in_order(self, width: int) -> Layout:
        """The layout that a list of fields gives to rows of `width` cells."""
        layout = _layout(self.ordered, {})
        if layout is None:
            raise ValueError(
                "--columns must include user, item and rating; or user and trustee; "
                "or item and title"
            )
        if len(self.ordered) != width:
            raise ValueError(
                f"--columns lists {len(self.ordered)} columns, but there are {width}; "
                "write - for one to skip"
            )
        return layout

    def by_name(self, names: Sequence[str]) -> Layout | None:
        """The layout that these column names give, if they are a header."""
        known = list(map(_simplified, names))
        wanted = {field: _simplified(name) for field, name in self._named.items()}
        if any(name and name not in known for name in wanted.values()):
            return None
        return _layout(names, {f: known.index(n) if n else None for f, n in wanted.items()})

    def of_header(self, names: Sequence[str]) -> Layout:
        layout = self.in_order(len(names)) if self.ordered else self.by_name(names)
        if layout is None:
            raise ValueError(
                f"cannot find the user, item and rating among the columns {listed(names)}; "
                f"{HOW_TO_NAME}"
            )
        return layout

    def __bool__(self) -> bool:
        return bool(self._named or self.ordered)


def listed(cells: Sequence[str]) -> str:
    return ", ".join(map(shown, cells[:20]))


def names_users(cell: str) -> bool:
    return bool(_matches("user", {0: _simplified(cell)}))


def _layout(names: Sequence[str], fixed: dict[str, int | None]) -> Layout | None:
    free = {at: _simplified(name) for at, name in enumerate(names) if at not in fixed.values()}
    found = {field: _matches(field, free) for field in _FIELDS}
    found |= {field: [] if at is None else [at] for field, at in fixed.items()}
    describes_items = (found["title"] or found["tags"]) and not (found["user"] or found["rating"])
    if describes_items and not found["item"]:
        found["item"] = [at for at, name in free.items() if name == "id"]
    for kind, (required, optional) in KINDS.items():
        if all(found[field] for field in required) and (kind != "item" or describes_items):
            fields = [field for field in required + optional if found[field]]
            for field in fields:
                if len(found[field]) > 1:
                    rivals = [names[at] for at in found[field]]
                    raise ValueError(
                        f"the {field} could be in any of {listed(rivals)}; "
                        f"choose one, as in --columns {field}={rivals[0].strip()}"
                    )
            return Layout(kind, {field: found[field][0] for field in fields})
    return None


def _matches(field: str, names: dict[int, str]) -> list[int]:
    """The columns most likely to hold the field: `movie_id` before `item`, that before `film`."""
    nouns = _NOUNS.get(field, "").split()
    others = nouns + _OTHER_NAMES.get(field, "").split()
    for usual in ([f"{field}id"], [f"{noun}id" for noun in nouns], [field], others):
        if matches := [at for at, name in names.items() if name in usual]:
            return matches
    return [
        at for at, name in names.items() if field == "timestamp" and _RARER_TIMES.fullmatch(name)
    ]


def _simplified(name: str) -> str:
    """Without case, punctuation, or a note in brackets such as "(1-5)"."""
    return re.sub(r"(?<=.)\([^()]*\)|[\W_]", "", name).casefold()
