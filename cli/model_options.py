"""The settings that a state stores besides its scale and method."""

from contextlib import suppress
from typing import Annotated, Any

import typer

from .groups import OptionGroup
from .options import given, option


def _setting(flag: str, text: str, **details: Any) -> Any:
    return option(flag, text, "Model", **details)


AutoTune = Annotated[
    bool | None,
    _setting("--auto-tune/--no-auto-tune", "Fit the ranking to the events whenever that is due."),
]
Goal = Annotated[
    str | None,
    _setting(
        "--goal", "The action that fits aim at, such as purchase; '' for all.", metavar="ACTION"
    ),
]


@OptionGroup
def model_settings(
    epsilon: Annotated[
        float | None, _setting("--epsilon", "The largest error that counts as correct.")
    ] = None,
    item_threshold: Annotated[
        float | None,
        _setting("--item-threshold", "The similarity from which items pool their trust."),
    ] = None,
    trust_threshold: Annotated[
        float | None,
        _setting("--trust-threshold", "The trust that a producer needs to pass the filter."),
    ] = None,
    min_overlap: Annotated[
        int | None, _setting("--min-overlap", "The co-ratings that a similarity needs.")
    ] = None,
    similarity: Annotated[
        str | None,
        _setting("--similarity", "pearson or cosine, for user-cf and item-cf.", metavar="NAME"),
    ] = None,
    horizon: Annotated[
        int | None, _setting("--horizon", "How many steps trust is propagated.")
    ] = None,
    paths: Annotated[
        str | None,
        _setting("--paths", "compose or most-confident, for inferred-trust.", metavar="NAME"),
    ] = None,
    cache_mb: Annotated[
        int | None, _setting("--cache-mb", "Megabytes for the cache of co-rating sums.")
    ] = None,
    actions: Annotated[
        str | None,
        _setting("--actions", "Strengths of actions, as in purchase=5,dislike=-1.", metavar="LIST"),
    ] = None,
    keep_days: Annotated[
        float | None,
        _setting("--keep-days", "Drop interactions that are this much older than the newest."),
    ] = None,
    auto_tune: AutoTune = None,
    goal: Goal = None,
) -> dict[str, Any]:
    """Those that were given, as keyword arguments of the model."""
    settings = given(**locals())
    if actions is not None:
        settings["actions"] = dict(map(_strength, actions.split(","))) if actions else {}
    return settings


def _strength(entry: str) -> tuple[str, float]:
    action, _, strength = entry.rpartition("=")
    with suppress(ValueError):
        if action.strip():
            return action.strip(), float(strength)
    raise typer.BadParameter(f"{entry!r} is not like purchase=5", param_hint="--actions")
