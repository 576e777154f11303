"""`--config`: a TOML file of `serve`'s options, with a table for each topic."""

import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import typer

from ..stream.values import shown

TOPIC_TABLES = "trustream.topic_tables"
"""Where the context's `meta` has the file's `[topics.NAME]` tables."""
HAS_REGISTRY = "trustream.has_registry"

_PER_TOPIC = ("field", "constant", "map-action", "skip-if", "each", "timezone", "attribute")


def load(context: typer.Context, file: Path | None) -> Path | None:
    """Make the file's values the defaults, which the environment and the command line override."""
    if file is None or context.resilient_parsing:
        return file
    file = Path(file)
    try:
        values = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        context.meta[TOPIC_TABLES] = _topic_tables(values.pop("topics", {}))
        context.meta[HAS_REGISTRY] = "registry" in values
        context.default_map = _defaults(context, values, file.parent)
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None
    return file


def _topic_tables(tables: Any) -> dict[str, dict[str, Any]]:
    if not isinstance(tables, dict) or not all(isinstance(t, dict) for t in tables.values()):
        raise ValueError("each topic is a table, as in [topics.reviews]")
    return {
        name: {key.replace("-", "_"): value for key, value in table.items()}
        for name, table in tables.items()
    }


def _defaults(context: typer.Context, values: dict[str, Any], folder: Path) -> dict[str, Any]:
    root: Any = context.find_root().command
    serving = root.commands["serve"]
    options = {option.opts[0].removeprefix("--"): option for option in serving.params}
    del options["config"]
    defaults = {}
    for key, value in values.items():
        flag = key.replace("_", "-")
        if flag in _PER_TOPIC:
            raise ValueError(f"{key} belongs in a topic's table, such as [topics.reviews]")
        if flag not in options:
            hint = "".join(f"; try {near}" for near in get_close_matches(flag, options, 1))
            raise ValueError(f"`trustream serve` has no option {shown(key)}{hint}")
        # Other commands take the shared options, and not the service's own --state or --port.
        if options[flag] in context.command.params or flag == "scale":
            defaults[options[flag].name] = _as_typed(options[flag], key, value, folder)
    return defaults


def _as_typed(option: Any, key: str, value: Any, folder: Path) -> Any:
    """The value as the command line would have it, so that the option checks it as usual."""
    if isinstance(value, dict) and option.multiple:
        return [f"{name}={_text(inner)}" for name, inner in value.items()]
    if isinstance(value, list) and (option.multiple or option.nargs > 1):
        return list(map(_text, value))
    if isinstance(value, dict | list):
        raise ValueError(f"{key} takes one value")
    if option.type_descriptor.annotation is Path:
        return str(folder / str(value))
    return [_text(value)] if option.multiple else _text(value)


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
