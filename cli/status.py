"""`trustream status`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import typer

from ..consumers.service.queries.contents import Summary, SummaryQuery, ranking_facts
from ..state.storage.overview import read_overview
from .asking import Answer, ask, json_wanted, service_of, where_to_ask
from .groups import with_options
from .output import print_json, say, spelled_time

_TIMES = ("newest", "time", "as_of", "fitted_at")


@with_options(where_to_ask, json_wanted)
def status(context: typer.Context) -> None:
    """Show what a model holds, its last fit and, for a service, lag and live accuracy.

    Examples:
      trustream status --state model
      trustream status --url http://127.0.0.1:8000 --json
    """
    if client := service_of(context):
        with client:
            answer = client.status()
    else:
        answer = _stored_summary(context.params["state"]) or ask(context, SummaryQuery)
    if json_wanted.of(context):
        print_json(answer)
        return
    facts = dict(_facts(answer))
    width = max(map(len, facts), default=0)
    for name, value in facts.items():
        say(f"{name:{width}}  {value}")


def _stored_summary(folder: Path) -> Answer | None:
    """None if the model must be loaded for it."""
    stored = read_overview(folder)
    if stored.totals is None:
        return None
    summary = Summary(
        **msgspec.structs.asdict(stored.totals),
        cache_bytes=0,
        cache_hits=0,
        cache_misses=0,
        rejected=stored.rejected,
        method=stored.settings.method,
        scale=stored.settings.scale,
        **ranking_facts(stored.settings, stored.fit),
    )
    return dict(msgspec.to_builtins(summary))


def _facts(answer: Answer, within: str = "") -> Iterator[tuple[str, str]]:
    for key, value in answer.items():
        name = within + key.replace("_", " ")
        if isinstance(value, dict):
            yield from _facts(value, f"{name}: ")
        elif key == "shards":
            for one in value:
                yield from _facts(
                    {k: n for k, n in one.items() if k != "shard"}, f"shard {one['shard']}: "
                )
        elif key == "scale":
            yield name, " to ".join(map(_spelled, value))
        elif value is not None:
            yield name, spelled_time(value) if key in _TIMES else _spelled(value)


def _spelled(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{round(value, 3):,}".removesuffix(".0")
    return str(value)
