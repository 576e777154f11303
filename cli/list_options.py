"""The options that every list takes."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import msgspec
import typer

from . import options
from .groups import OptionGroup
from .mapping_options import pairs


def _choice(flag: str, help: str, metavar: str, **details: Any) -> Any:
    return typer.Option(flag, help=help, metavar=metavar, rich_help_panel="List", **details)


@OptionGroup
def rule_settings(
    boost: Annotated[
        list[str] | None,
        _choice("--boost", 'As in \'{"where": {"sale": true}, "by": 2}\'. Repeatable.', "JSON"),
    ] = None,
    pin: Annotated[
        list[str] | None, _choice("--pin", "A place, from 1. Repeatable.", "ITEM=PLACE")
    ] = None,
    quota: Annotated[
        list[str] | None,
        _choice("--quota", 'As in \'{"where": {"new": true}, "share": 0.2}\'. Repeatable.', "JSON"),
    ] = None,
) -> dict[str, Any]:
    return options.given(
        boost=[json_object(rule, "--boost") for rule in boost or ()] or None,
        pin=dict(item_and(int, text, "--pin", "sku7=1") for text in pin or ()) or None,
        quota=[json_object(rule, "--quota") for rule in quota or ()] or None,
    )


@OptionGroup
def list_settings(
    n: Annotated[int, _choice("-n", "How many to list.", "N", min=0)] = 10,
    offset: Annotated[int, _choice("--offset", "Pass over this many first.", "N", min=0)] = 0,
    where: Annotated[
        str | None, _choice("--where", 'A filter, such as \'{"price": {"$lt": 50}}\'.', "JSON")
    ] = None,
    tags: Annotated[
        list[str] | None, _choice("--tag", "Keep only items with this tag. Repeatable.", "TAG")
    ] = None,
    candidates: Annotated[
        list[str] | None, _choice("--candidate", "Choose among these only. Repeatable.", "ITEM")
    ] = None,
    exclude: Annotated[
        list[str] | None, _choice("--exclude", "Leave this item out. Repeatable.", "ITEM")
    ] = None,
    max_per: Annotated[
        list[str] | None,
        _choice("--max-per", "How many may share a value, as in brand=2. Repeatable.", "NAME=N"),
    ] = None,
    at: options.At = None,
) -> dict[str, Any]:
    """The arguments of `Recommender`'s lists, which are also the fields of their queries."""
    return options.given(
        n=n,
        offset=offset,
        where=None if where is None else json_object(where, "--where"),
        tags=tags or None,
        candidates=candidates or None,
        exclude=exclude or None,
        max_per=_caps(max_per) or None,
        at=at,
    )


Repeats = Annotated[
    bool | None,
    typer.Option(
        "--repeats/--no-repeats",
        help="List what the user has interacted with. By default as often as users come back.",
        show_default=False,
    ),
]
OnlyRepeats = Annotated[
    bool, typer.Option("--only-repeats", help="List only what the user has bought before.")
]
Segment = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="A country, say. What is popular there counts for more."),
]
Viewer = Annotated[
    str | None,
    typer.Option("--user", metavar="USER", help="Leave out what this user already has."),
]


def repeats_of(repeats: bool | None, only_repeats: bool) -> bool | Literal["only"] | None:
    if only_repeats and repeats is False:
        raise typer.BadParameter("it contradicts --no-repeats", param_hint="--only-repeats")
    return "only" if only_repeats else repeats


def item_and(number: Callable[[str], Any], text: str, flag: str, example: str) -> tuple[str, Any]:
    """From ITEM=NUMBER, where the item may hold "=" too."""
    item, equals, value = text.rpartition("=")
    try:
        if equals:
            return item, number(value)
    except ValueError:
        pass
    raise typer.BadParameter(f"{text!r} is not like {example}", param_hint=flag)


def json_object(text: str, flag: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except (ValueError, RecursionError):
        example = """'{"price": {"$lt": 50}}'""" if flag == "--where" else """'{"name": 1}'"""
        raise typer.BadParameter(f"give JSON, as in {example}", param_hint=flag) from None


def _caps(given: list[str] | None) -> dict[str, int]:
    caps = pairs("--max-per", given)
    if not all(count.isdecimal() for count in caps.values()):
        raise typer.BadParameter("give a whole number, as in brand=2", param_hint="--max-per")
    return {name: int(count) for name, count in caps.items()}
