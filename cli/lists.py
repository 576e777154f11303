"""`trustream recommend`, `similar` and `trending`."""

from functools import partial
from typing import Annotated, Literal

import typer

from ..consumers.service.queries.lists import RecommendQuery, SimilarQuery, TrendingQuery
from . import options
from .asking import Answer, ask
from .output import note, print_json, print_table

SHOWN_CAUSES = 3

Tags = Annotated[
    list[str] | None,
    typer.Option("--tag", metavar="TAG", help="Keep only items with this tag. Repeatable."),
]


def recommend(
    context: typer.Context,
    user: Annotated[
        str | None, typer.Argument(metavar="USER", help="Leave it out for a visitor with no id.")
    ] = None,
    url: options.Url = None,
    state: options.StateFolder = None,
    n: options.Count = 10,
    tags: Tags = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="ITEM", help="Leave this item out. Repeatable.")
    ] = None,
    candidates: Annotated[
        list[str] | None,
        typer.Option("--candidate", metavar="ITEM", help="Choose among these only. Repeatable."),
    ] = None,
    ratings: Annotated[
        list[str] | None,
        typer.Option(
            "--rating", metavar="ITEM=RATING", help="A rating to use but not store. Repeatable."
        ),
    ] = None,
    session: Annotated[
        list[str] | None,
        typer.Option(metavar="ITEM", help="An item just viewed, oldest first. Repeatable."),
    ] = None,
    repeats: Annotated[
        bool | None,
        typer.Option(
            "--repeats/--no-repeats",
            help="Allow or bar the user's own items. By default the stream decides.",
        ),
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Say which items and features put each one there.")
    ] = False,
    method: options.QueryMethod = None,
    at: options.At = None,
    api_key: options.ApiKey = None,
    as_json: options.AsJson = False,
) -> None:
    """List the best items that a user has not rated.

    Examples:
      trustream recommend 196 --state model
      trustream recommend 196 --url http://127.0.0.1:8000 --tag Comedy --exclude 50
      trustream recommend --rating 50=5 --rating 172=4 --state model
      trustream recommend --session sku7 --session sku2 --explain --state shop
    """
    answer = ask(
        context,
        RecommendQuery,
        user=user,
        n=n,
        tags=tags,
        exclude=exclude,
        candidates=candidates,
        ratings=ratings and dict(map(_inline_rating, ratings)),
        session=session,
        repeats=repeats,
        explain=explain,
        method=method,
        at=at,
    )
    (print_json if as_json else print_list)(answer)


def similar(
    context: typer.Context,
    items: Annotated[list[str], typer.Argument(metavar="ITEM...", help="One, or a cart.")],
    url: options.Url = None,
    state: options.StateFolder = None,
    n: options.Count = 10,
    tags: Tags = None,
    method: options.QueryMethod = None,
    at: options.At = None,
    api_key: options.ApiKey = None,
    as_json: options.AsJson = False,
) -> None:
    """List the items most like a given one, or like several.

    Example:
      trustream similar 50 --state model -n 5
    """
    answer = ask(context, SimilarQuery, item=items, n=n, tags=tags, method=method, at=at)
    (print_json if as_json else _print_with_means)(answer)


def trending(
    context: typer.Context,
    url: options.Url = None,
    state: options.StateFolder = None,
    window: Annotated[
        Literal["all", "day", "week", "month"],
        typer.Option(help="How far back to count from the query's time."),
    ] = "all",
    n: options.Count = 10,
    tags: Tags = None,
    at: options.At = None,
    api_key: options.ApiKey = None,
    as_json: options.AsJson = False,
) -> None:
    """List the items that most users rated or chose.

    Example:
      trustream trending --window week --tag Drama --state model
    """
    answer = ask(context, TrendingQuery, window=window, n=n, tags=tags, at=at)
    (print_json if as_json else _print_with_means)(answer)


def print_list(answer: Answer, rating_is: str = "predicted") -> None:
    items = answer["items"]
    if not items:
        note("No item qualifies. Check the id and the filters.")
        return
    fields = ("item", "title", "rating", "reason", "fallback")
    filled = [field for field in fields if any(item[field] is not None for item in items)]
    rows = ([place, *map(item.get, filled)] for place, item in enumerate(items, 1))
    headings = (rating_is if field == "rating" else field for field in filled)
    print_table(["#", *headings], rows, digits=2)
    explained = [(place, item) for place, item in enumerate(items, 1) if item["parts"] is not None]
    if explained:
        rows = ([place, _because(item), _parts(item)] for place, item in explained)
        print_table(["#", "because of", "lifted by"], rows)


def _because(item: Answer) -> str:
    shown = item["because"][:SHOWN_CAUSES]
    return ", ".join(f"{own['title'] or own['item']} {own['weight']:.0%}" for own in shown)


def _parts(item: Answer) -> str:
    return ", ".join(
        f"{part['name']} {part['value']:+.1f}" for part in item["parts"][:SHOWN_CAUSES]
    )


_print_with_means = partial(print_list, rating_is="mean")


def _inline_rating(text: str) -> tuple[str, float]:
    item, equals, rating = text.rpartition("=")
    try:
        if equals:
            return item, float(rating)
    except ValueError:
        pass
    raise typer.BadParameter(f"{text!r} is not like 50=4.5", param_hint="--rating")
