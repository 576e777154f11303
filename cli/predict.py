"""`trustream predict`, `explain` and `trust`."""

from typing import Annotated, Any

import typer

from ..consumers.service.queries.predictions import ExplainQuery, PredictQuery, TrustQuery
from . import options
from .asking import Answer, ask, json_wanted, show, where_to_ask
from .groups import with_options
from .output import print_bursts, print_json, print_records, say


@with_options(where_to_ask, json_wanted)
def predict(
    context: typer.Context,
    user: options.User,
    item: options.Item,
    method: options.QueryMethod = None,
    at: options.At = None,
) -> None:
    """Predict a user's rating of an item.

    Examples:
      trustream predict 196 242 --state model
      trustream predict 196 242 --url http://127.0.0.1:8000 --method user-cf --json
    """
    answer = ask(context, PredictQuery, user=user, item=item, method=method, at=at)
    show(context, answer, print_prediction)


@with_options(where_to_ask, json_wanted)
def explain(
    context: typer.Context,
    user: options.User,
    item: options.Item,
    n: options.Count = 10,
    method: options.QueryMethod = None,
    at: options.At = None,
) -> None:
    """Show the terms, users and items behind a prediction.

    Example:
      trustream explain 196 242 --state model -n 5
    """
    answer = ask(context, ExplainQuery, user=user, item=item, n=n, method=method, at=at)
    show(context, answer, print_explanation)


@with_options(where_to_ask, json_wanted)
def trust(
    context: typer.Context,
    producer: Annotated[str, typer.Argument(metavar="PRODUCER", help="The id of a user.")],
    item: options.Item,
) -> None:
    """Show a user's ITBCF trust for an item, and the counters behind it.

    Example:
      trustream trust 196 242 --state model
    """
    answer = ask(context, TrustQuery, producer=producer, item=item)
    if json_wanted.of(context):
        print_json(answer)
    else:
        counters = f"{answer['correct']:,} correct of {answer['total']:,} on the item itself"
        say(f"{answer['trust']:.3f} for producer {producer}, item {item} ({counters})")


def print_prediction(answer: Answer) -> None:
    grounds = [answer["method"], f"support {answer['support']:,}"]
    grounds += [f"unknown {side}" for side in ("user", "item") if not answer[f"{side}_known"]]
    if answer["fallback"]:
        grounds.append(f"fell back on {answer['fallback']}")
    pair = f"user {answer['user']}, item {answer['item']}"
    say(f"{answer['rating']:.2f} for {pair} ({', '.join(grounds)})")


def print_explanation(answer: Answer) -> None:
    print_prediction(answer)
    _section("Terms that add up to it", answer["parts"])
    _section("Users who had a say", answer["producers"])
    _section("Items that bear on it", answer["neighbours"])
    if answer["withheld"]:
        say()
        print_bursts(answer["withheld"], "Bursts that were withheld")


def _section(title: str, rows: list[dict[str, Any]]) -> None:
    if rows:
        say()
        print_records(rows, title)
