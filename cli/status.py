"""`trustream status`."""

from collections.abc import Iterator
from typing import Any

import typer

from ..consumers.service.queries.contents import SummaryQuery
from . import options
from .asking import Answer, ask, service_of
from .output import print_json, say, spelled_time

_TIMES = ("newest", "time")


def status(
    context: typer.Context,
    url: options.Url = None,
    state: options.StateFolder = None,
    api_key: options.ApiKey = None,
    as_json: options.AsJson = False,
) -> None:
    """Show what a model holds, its stream's date and, for a service, lag and live accuracy.

    Examples:
      trustream status --state model
      trustream status --url http://127.0.0.1:8000 --json
    """
    if client := service_of(context):
        with client:
            answer = client.status()
    else:
        answer = ask(context, SummaryQuery)
    if as_json:
        print_json(answer)
        return
    facts = dict(_facts(answer))
    width = max(map(len, facts), default=0)
    for name, value in facts.items():
        say(f"{name:{width}}  {value}")


def _facts(answer: Answer, within: str = "") -> Iterator[tuple[str, str]]:
    for key, value in answer.items():
        name = within + key.replace("_", " ")
        if isinstance(value, dict):
            yield from _facts(value, f"{name}: ")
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
