"""`trustream recommend`, `rerank`, `similar` and `trending`."""

from typing import Annotated, Any, Literal

import msgspec
import typer

from ..consumers.service.queries.base import Query
from ..consumers.service.queries.contents import ItemQuery
from ..consumers.service.queries.lists import (
    RecommendQuery,
    RerankQuery,
    SimilarQuery,
    TrendingQuery,
)
from . import options
from .asking import Answer, ask, asking, json_wanted, where_to_ask
from .groups import with_options
from .list_options import (
    OnlyRepeats,
    Repeats,
    Segment,
    Viewer,
    item_and,
    list_settings,
    repeats_of,
    rule_settings,
)
from .output import note, print_json, print_table

SHOWN_CAUSES = 3

Visitor = Annotated[
    str | None, typer.Argument(metavar="USER", help="Leave it out for a visitor with no id.")
]
Scored = Annotated[bool, typer.Option("--scored", help="Each hit is ITEM=SCORE.")]
Session = Annotated[
    list[str] | None,
    typer.Option(metavar="ITEM", help="An item of this visit, oldest first. Repeatable."),
]
Explain = Annotated[
    bool, typer.Option("--explain", help="Say which items and features put each there.")
]


@with_options(where_to_ask, json_wanted, list_settings, rule_settings)
def recommend(
    context: typer.Context,
    user: Visitor = None,
    ratings: Annotated[
        list[str] | None,
        typer.Option(
            "--rating", metavar="ITEM=RATING", help="A rating to use but not store. Repeatable."
        ),
    ] = None,
    session: Session = None,
    repeats: Repeats = None,
    only_repeats: OnlyRepeats = False,
    segment: Segment = None,
    explain: Explain = False,
    method: options.QueryMethod = None,
) -> None:
    """List the best items for a user or a visitor.

    Examples:
      trustream recommend 196 --state model
      trustream recommend 196 --url http://127.0.0.1:8000 --tag Comedy --exclude 50
      trustream recommend --rating 50=5 --rating 172=4 --state model
      trustream recommend --session sku7 --session sku2 --where '{"in_stock": true}' --state shop
    """
    answer = ask(
        context,
        RecommendQuery,
        user=user,
        ratings=ratings and dict(item_and(float, one, "--rating", "50=4.5") for one in ratings),
        session=session,
        repeats=repeats_of(repeats, only_repeats),
        segment=segment,
        explain=explain,
        method=method,
        **list_settings.of(context),
        **rule_settings.of(context),
    )
    _show(context, answer, "predicted")


@with_options(where_to_ask, json_wanted, rule_settings)
def rerank(
    context: typer.Context,
    hits: Annotated[list[str], typer.Argument(metavar="HIT...", help="Item ids, best first.")],
    user: Annotated[str | None, typer.Option(metavar="USER", help="Whom it is for.")] = None,
    scored: Scored = False,
    session: Session = None,
    segment: Segment = None,
    explain: Explain = False,
    at: options.At = None,
) -> None:
    """Put a search engine's hits in the order for a user.

    Examples:
      trustream rerank sku7 sku2 sku9 --user ann --state shop
      trustream rerank --scored sku7=12.5 sku2=9.1 --user ann --state shop
    """
    given = hits_of(hits, scored)
    visit = {"user": user, "session": session, "segment": segment, "explain": explain, "at": at}
    answer = ask(context, RerankQuery, hits=given, **visit, **rule_settings.of(context))
    _show(context, answer, "predicted")


@with_options(where_to_ask, json_wanted, list_settings, rule_settings)
def similar(
    context: typer.Context,
    items: Annotated[list[str], typer.Argument(metavar="ITEM...", help="One id, or a cart's.")],
    user: Viewer = None,
    kind: Annotated[
        Literal["together", "alternatives"] | None,
        typer.Option(help="What goes with them, or what could replace them."),
    ] = None,
    method: options.QueryMethod = None,
) -> None:
    """List the items most like a given one, or like several.

    Examples:
      trustream similar 50 --state model -n 5
      trustream similar 50 172 --user 196 --state model
    """
    _show_means(context, SimilarQuery, item=items, user=user, kind=kind, method=method)


@with_options(where_to_ask, json_wanted, list_settings, rule_settings)
def trending(
    context: typer.Context,
    window: Annotated[
        Literal["all", "hour", "day", "week", "month"],
        typer.Option(help="How far back to count from the query's time."),
    ] = "all",
    user: Viewer = None,
    segment: Segment = None,
) -> None:
    """List the items that the most users have rated or interacted with.

    Example:
      trustream trending --window week --tag Drama --state model
    """
    _show_means(context, TrendingQuery, window=window, user=user, segment=segment)


def hits_of(hits: list[str], is_scored: bool) -> list[str] | dict[str, float]:
    return dict(item_and(float, hit, "HIT", "sku7=12.5") for hit in hits) if is_scored else hits


def _show_means(context: typer.Context, kind: type[Query[Any]], /, **question: Any) -> None:
    """A table says how many ratings are behind each mean, and how many are left out of it."""
    question |= list_settings.of(context) | rule_settings.of(context)
    with asking(context) as answer_to:
        answer = msgspec.to_builtins(answer_to(kind(**options.given(**question))))
        for item in answer["items"]:
            if item["rating"] is not None and not json_wanted.of(context):
                details = answer_to(ItemQuery(item["item"]))
                item.update(ratings=details.ratings, withheld=details.withheld_ratings or None)
    _show(context, answer, "mean")


def _show(context: typer.Context, answer: Answer, rating_is: str) -> None:
    if json_wanted.of(context):
        print_json(answer)
    else:
        print_list(answer, context.params.get("offset", 0) + 1, rating_is)


def print_list(answer: Answer, first_place: int = 1, rating_is: str = "predicted") -> None:
    items = answer["items"]
    if not items:
        note("No item qualifies. Check the id and the filters.")
        return
    fields = ("item", "title", "rating", "ratings", "withheld", "reason", "fallback")
    filled = [field for field in fields if any(item.get(field) is not None for item in items)]
    rows = ([place, *map(item.get, filled)] for place, item in enumerate(items, first_place))
    headings = (rating_is if field == "rating" else field for field in filled)
    print_table(["#", *headings], rows, digits=2)
    explained = [
        (place, item) for place, item in enumerate(items, first_place) if item["parts"] is not None
    ]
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
