"""Options that several commands share. None means "not given": a stored setting then stays."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(flag: str, help: str, panel: str | None = None, **details: Any) -> Any:
    """An option that is also read from the environment: `--cache-mb` from TRUSTREAM_CACHE_MB."""
    variable = "TRUSTREAM_" + flag.removeprefix("--").partition("/")[0].replace("-", "_").upper()
    return typer.Option(flag, help=help, envvar=variable, rich_help_panel=panel, **details)


def given(**settings: Any) -> dict[str, Any]:
    """The settings that were given, as keyword arguments."""
    return {name: value for name, value in settings.items() if value is not None}


def typed(context: typer.Context, *names: str) -> list[str]:
    """Those of these parameters that stand on the command line."""
    sources = {name: context.get_parameter_source(name) for name in names}
    return [name for name, source in sources.items() if source and source.name == "COMMANDLINE"]


def one_of(context: typer.Context, *names: str) -> str:
    """Which one of these options was given. The command line overrides the environment."""
    found = typed(context, *names) or [name for name in names if context.params[name] is not None]
    if len(found) != 1:
        context.fail(f"Give exactly one of {', '.join(f'--{name}' for name in found or names)}")
    return found[0]


def _method_names() -> list[str]:
    from ..methods.names import METHODS

    return list(METHODS)


AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]

Url = Annotated[
    str | None,
    option("--url", "A running service, such as http://127.0.0.1:8000.", metavar="URL"),
]
StateFolder = Annotated[
    Path | None, option("--state", "The folder that holds the model.", metavar="DIR")
]
ApiKey = Annotated[
    str | None,
    option("--api-key", "The service's key. The variable keeps it out of `ps`.", metavar="KEY"),
]

User = Annotated[str, typer.Argument(metavar="USER", help="The user's id.")]
Item = Annotated[str, typer.Argument(metavar="ITEM", help="The item's id.")]
Count = Annotated[int, typer.Option("-n", min=0, metavar="N", help="How many to list.")]
At = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="The query's time. By default the newest event's."),
]
QueryMethod = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="A method other than the model's own.", autocompletion=_method_names
    ),
]

RatingScale = Annotated[
    tuple[float, float] | None,
    option("--scale", "The lowest and the highest rating.", "Model", metavar="LOW HIGH"),
]
Method = Annotated[
    str | None,
    option(
        "--method",
        "The method, such as itbcf-plus, itbcf-cb or user-cf.",
        "Model",
        metavar="NAME",
        autocompletion=_method_names,
    ),
]

Start = Annotated[
    str | None, typer.Option("--from", metavar="TIME", help="Leave out the events before this.")
]
End = Annotated[
    str | None, typer.Option("--until", metavar="TIME", help="Leave out the events from this on.")
]
SourceName = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="A file, folder or zip; a data set such as ml-100k or ml-1m; - for standard input.",
    ),
]
