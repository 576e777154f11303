"""How to read a file, as `replay`, `peek`, `demo` and `evaluate` are told."""

from typing import Annotated, Any

import typer

from ..stream.records.mapping import RecordMapping
from ..stream.values import listed
from .config import TOPIC_TABLES
from .groups import OptionGroup
from .mapping_options import mapping_settings
from .options import given, option, typed
from .topic_options import Reading, topics_from


def _option(flag: str, text: str, **details: Any) -> Any:
    return option(flag, text, "File", **details)


@OptionGroup
def _format_settings(
    columns: Annotated[
        str | None,
        _option(
            "--columns",
            "What the columns hold, in order (user,item,-,rating,timestamp) "
            "or by name (user=customer,item=sku,rating=stars). "
            "user,items reads lines of a user and their items; items, a session a line.",
            metavar="LIST",
        ),
    ] = None,
    date_format: Annotated[
        str | None,
        _option(
            "--date-format",
            "How times are written: a pattern such as %d/%m/%Y, or unix, or spreadsheet.",
            metavar="FORMAT",
        ),
    ] = None,
    encoding: Annotated[
        str | None, _option("--encoding", "The text's encoding, if not UTF-8.", metavar="NAME")
    ] = None,
    unrated: Annotated[
        list[str] | None,
        _option(
            "--unrated",
            'A rating that means "not rated", such as 0: its rows are interactions. Repeatable.',
            metavar="VALUE",
        ),
    ] = None,
    action: Annotated[
        str | None,
        _option("--action", "The action of rows that name none. By default view.", metavar="NAME"),
    ] = None,
    skip_bad: Annotated[
        bool, _option("--skip-bad", "Leave broken rows out, and list them, instead of stopping.")
    ] = False,
) -> dict[str, Any]:
    return given(**locals())


FILE_OPTIONS: tuple[OptionGroup[Any], ...] = (_format_settings, mapping_settings)


def file_settings(context: typer.Context) -> dict[str, Any]:
    """For a command with `FILE_OPTIONS`: the keyword arguments of `read_source`."""
    mapping = topic_mapping(context) if names_a_table(context) else mapping_settings.of(context)
    return _format_settings.of(context) | {"mapping": mapping}


def names_a_table(context: typer.Context) -> bool:
    """Whether the command line's `--topic` names a topic that has a table in `--config`."""
    names = context.params["topics"] if typed(context, "topics") else ()
    return any(name in context.meta.get(TOPIC_TABLES, ()) for name in names)


def topic_mapping(context: typer.Context) -> RecordMapping:
    """That of the one topic in `--config` that is meant. With no tables, the command line's."""
    own, tables = mapping_settings.of(context), context.meta.get(TOPIC_TABLES)
    if not tables:
        return own
    name, *more = context.params["topics"] or tables
    if more or name not in tables:
        raise ValueError(
            f"--config has mappings for {listed(tables)}; name the file's with one --topic"
        )
    return topics_from([name], tables, own, Reading())[0].mapping
