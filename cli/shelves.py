"""`trustream shelf`, `shelves`, `set-shelf`, `delete-shelf` and `experiment`."""

from typing import Annotated, Any

import msgspec
import typer

from ..consumers.service.queries.shelves import ExperimentQuery, ShelfQuery, ShelvesQuery
from ..stream.events import parse_event
from ..stream.values import MAX_RATING, Scale
from . import options
from .asking import Answer, ask, json_wanted, send, where_to_ask
from .groups import with_options
from .list_options import Segment, json_object
from .lists import Explain, Scored, Session, Visitor, hits_of, print_list
from .output import note, print_json, print_records, print_table, say, spelled_time

Name = Annotated[str, typer.Argument(metavar="NAME", help="The shelf's name.")]


def _repeatable(flag: str, help: str) -> Any:
    return typer.Option(flag, metavar="ITEM", help=f"{help} Repeatable.")


@with_options(where_to_ask, json_wanted)
def shelf(
    context: typer.Context,
    name: Name,
    user: Visitor = None,
    item: Annotated[list[str] | None, _repeatable("--item", "The item, or a cart's.")] = None,
    hits: Annotated[list[str] | None, _repeatable("--hit", "A search's, best first.")] = None,
    scored: Scored = False,
    session: Session = None,
    exclude: Annotated[list[str] | None, _repeatable("--exclude", "Leave it out.")] = None,
    segment: Segment = None,
    explain: Explain = False,
    where: Annotated[
        str | None, typer.Option(metavar="JSON", help="A filter beside the shelf's own.")
    ] = None,
    n: Annotated[int | None, typer.Option("-n", min=0, metavar="N", help="How many.")] = None,
    offset: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Pass over this many first.")
    ] = None,
    at: options.At = None,
) -> None:
    """Show a named shelf, in the user's variant.

    Examples:
      trustream shelf home ann --state shop
      trustream shelf bought-together --item sku7 --url http://127.0.0.1:8000
    """
    visit: dict[str, Any] = {
        "user": user,
        "item": item or None,
        "session": session or None,
        "segment": segment,
    }
    visit |= {"hits": hits_of(hits, scored) if hits else None, "explain": explain or None, "at": at}
    page = {"n": n, "offset": offset, "exclude": exclude or None}
    narrowed = where and json_object(where, "--where")
    answer = ask(context, ShelfQuery, name=name, where=narrowed, **visit, **page)
    if json_wanted.of(context):
        print_json(answer)
    elif answer["external"]:
        say(f"Variant {answer['variant']}: your site shows its own shelf.")
    else:
        if answer["variant"]:
            note(f"Variant {answer['variant']}.")
        print_list(answer, (offset or 0) + 1, "rating")


@with_options(where_to_ask, json_wanted)
def shelves(context: typer.Context) -> None:
    """List the named shelves.

    Example:
      trustream shelves --state shop
    """
    answer = ask(context, ShelvesQuery)
    if json_wanted.of(context):
        print_json(answer)
    elif not answer["shelves"]:
        note("No shelf is set. See `trustream set-shelf --help`.")
    else:
        print_records(list(map(_shelf_row, answer["shelves"])))


def _shelf_row(shelf: Answer) -> dict[str, Any]:
    return {
        "name": shelf["name"],
        "list": shelf["list"],
        "options": msgspec.json.encode(shelf["options"]).decode(),
        "variants": ", ".join(shelf["variants"] or ()) or None,
        "since": spelled_time(shelf["since"]),
    }


@with_options(where_to_ask)
def set_shelf(
    context: typer.Context,
    name: Name,
    fields: Annotated[
        str, typer.Argument(metavar="JSON", help="Its list, options, variants, goal and metric.")
    ] = "{}",
) -> None:
    """Set a named shelf. A change starts its experiment anew.

    Examples:
      trustream set-shelf home '{"options": {"n": 8, "repeats": false}}' --state shop
      trustream set-shelf home '{"variants": {"old": {"external": true}, "new": {}}}' --state shop
    """
    _send_shelf(context, json_object(fields, "JSON") | {"name": name})
    say(f"Set shelf {name}.")


@with_options(where_to_ask)
def delete_shelf(context: typer.Context, name: Name) -> None:
    """Delete a named shelf.

    Example:
      trustream delete-shelf home --state shop
    """
    _send_shelf(context, {"name": name, "deleted": True})
    say(f"Deleted shelf {name}.")


def _send_shelf(context: typer.Context, fields: dict[str, Any]) -> None:
    send(context, parse_event(fields | {"type": "shelf"}, Scale(-MAX_RATING, MAX_RATING)))


@with_options(where_to_ask, json_wanted)
def experiment(context: typer.Context, name: Name, at: options.At = None) -> None:
    """Compare a shelf's variants on conversion and revenue. Look as often as you like.

    Example:
      trustream experiment home --url http://127.0.0.1:8000
    """
    answer = ask(context, ExperimentQuery, name=name, at=at)
    if json_wanted.of(context):
        print_json(answer)
        return
    headings = "variant", "users", "converted", "conversion", "against the first"
    rows = (
        [
            *map(variant.get, ("name", "users", "converted")),
            None if variant["conversion"] is None else f"{variant['conversion']:.2%}",
            _interval(variant["conversion_difference"], "+.2%"),
            variant["revenue_per_user"],
            _interval(variant["revenue_difference"], "+,.2f"),
        ]
        for variant in answer["variants"]
    )
    title = f"Since {spelled_time(answer['since'])}"
    print_table([*headings, "revenue per user", "against the first"], rows, title, digits=2)
    say(answer["verdict"])


def _interval(difference: Answer | None, form: str) -> str | None:
    if difference is None:
        return None
    estimate, low, high = (format(difference[name], form) for name in ("estimate", "low", "high"))
    return f"{estimate} ({low} to {high})"
