"""Reads the file that a command names, and tells how it was understood."""

import math
import re
import shlex
from collections.abc import Iterator
from datetime import tzinfo
from typing import TYPE_CHECKING, Any

import typer

from ..stream.actions import usual_name
from ..stream.attributes import comparable
from ..stream.values import listed, to_time, zone_named
from .file_options import file_settings
from .output import note, print_json, say, working

if TYPE_CHECKING:
    from ..stream.source import Source

SHOWN_ACTIONS = 10
_KINDS = {bool: "boolean", int: "number", float: "number", str: "text", tuple: "list"}
_OUTCOMES = {
    "passed_over": "passed over, as the mapping says",
    "cancelled": "taken as returned for having a negative count",
    "without_count": "left out for having a count of 0",
    "variants": "joined with an earlier row of the same item",
    "without_user": "left out for having no user",
    "without_details": "left out for describing no item",
    "by_session": "taken under their session's id for having no user",
    "resent": "left out for having the user, item and id of an earlier rating",
    "repeated": "added to the count of an identical row",
}


def read_given(
    context: typer.Context,
    file: str | list[str],
    scale: tuple[float, float] | None,
    start: str | None = None,
    end: str | None = None,
) -> "Source":
    """By the command's file options. The rows that were skipped are listed at once."""
    with working("Reading") as report:
        from ..stream.replay import between
        from ..stream.sources import read_source

        first, last = span_of(context, start, end)
        whole = read_source(file, scale=scale, report=report, **file_settings(context))
    for cause in whole.reading.skipped:
        note(f"skipped: {cause}")
    source = between(whole, first, last)
    is_empty = not _rows(source) and all(event.timestamp is None for _, event in source.others)
    if (start or end) and is_empty:
        raise ValueError(f"{source.name} has nothing in the span of --from and --until")
    return source


def span_of(
    context: typer.Context, start: str | None, end: str | None
) -> tuple[float | None, float | None]:
    """The times of --from and --until, which are in the file's zone."""
    zone = zone_named(file_settings(context)["mapping"].timezone or "UTC")
    return _bound(start, zone), _bound(end, zone)


def _bound(text: str | None, zone: tzinfo) -> float | None:
    if text is not None and re.fullmatch(r"(19|20)\d\d(\d\d){0,2}", text):
        raise ValueError(f"{text} could be a date or Unix time; write a date as in 2024-01-31")
    return None if text is None else to_time(text, math.inf, zone)


def summarise(source: "Source", where: str, seconds: float, as_json: bool) -> None:
    counts = {"ratings": len(source.ratings), "interactions": len(source.interactions)}
    counts |= {"items": len(source.items), "trust_statements": len(source.trust)}
    counts["removals"] = len(source) - sum(counts.values())
    if as_json:
        totals = {"events": len(source), **counts, "scale": source.scale}
        print_json(totals | facts_of(source) | {"seconds": round(seconds, 3)})
        return
    contents = ", ".join(_counted(count, name) for name, count in counts.items() if count)
    remarks = [f"scale {source.scale}"] if len(source.ratings) else []
    if _rows(source) and not source.is_dated:
        remarks.append("no timestamps")
    bracket = f" ({', '.join(remarks)})" if remarks else ""
    say(f"Replayed {contents}{bracket} into {where} in {seconds:.1f} s.")
    for line in describe(source):
        say(line)


def describe(source: "Source") -> Iterator[str]:
    facts, reading = facts_of(source), source.reading
    if _rows(source):
        users, items = facts["distinct_users"], facts["distinct_items"]
        yield f"They are of {_counted(users, 'users')} and {_counted(items, 'items')}."
    lists = {
        "Columns": [f"{field} = {name}" for field, name in reading.columns.items()],
        "Attributes": [f"{name} ({kinds})" for name, kinds in facts["attributes"].items()],
        "Not used": reading.unused,
        "Actions": [_action(*each) for each in facts["actions"].items()][:SHOWN_ACTIONS],
    }
    yield from (f"{title}: {', '.join(parts)}." for title, parts in lists.items() if parts)
    for outcome, rows in reading.rows.items():
        yield f"{_counted(rows, 'rows')} {_OUTCOMES[outcome]}."
    if reading.skipped:
        yield f"{_counted(len(reading.skipped), 'bad rows')} skipped."
    if unknown := facts["unknown_actions"]:
        yield (
            f"Unknown actions count as views: {listed(unknown)}. Say what one means, as in "
            f"--map-action {shlex.quote(unknown[0] + '=like')}, or give it a strength by --actions."
        )
    yield from reading.notes


def _action(name: str, rows: int) -> str:
    usual = usual_name(name) or "unknown"
    return f"{name} {rows:,}" + f" ({usual})" * (usual != name)


def facts_of(source: "Source") -> dict[str, Any]:
    tables, reading = (source.ratings, source.interactions), source.reading
    actions = source.interactions.actions.uses()
    return {
        "distinct_users": len({user for table in tables for user in table.users.uses()}),
        "distinct_items": len({item for table in tables for item in table.items.uses()}),
        "actions": dict(sorted(actions.items(), key=lambda action: -action[1])),
        "unknown_actions": [name for name in actions if not usual_name(name)],
        "columns": reading.columns,
        "attributes": _attribute_kinds(source),
        "unused": reading.unused,
        "rows": reading.rows,
        "skipped": len(reading.skipped),
        "notes": reading.notes,
    }


def _attribute_kinds(source: "Source") -> dict[str, str]:
    kinds: dict[str, set[str]] = {}
    for item in source.items:
        for name, value in (item.attributes or {}).items():
            is_time = isinstance(value, str) and comparable(value) != value
            if value is not None:
                kinds.setdefault(name, set()).add("time" if is_time else _KINDS[type(value)])
    return {name: " or ".join(sorted(found)) for name, found in kinds.items()}


def _rows(source: "Source") -> int:
    return len(source.ratings) + len(source.interactions)


def _counted(count: int, plural: str) -> str:
    name = plural.replace("_", " ")
    return f"{count:,} {name.removesuffix('s') if count == 1 else name}"
