"""The settings that a state stores besides its scale, as `serve`, `replay` and `evaluate` take."""

from inspect import Parameter
from typing import Any

from . import options
from .groups import Decorator, grouped, member


def _setting(flag: str, kind: type, text: str, **details: Any) -> Parameter:
    return member("Model", flag, kind | None, None, text, **details)


_SETTINGS = (
    Parameter("method", Parameter.KEYWORD_ONLY, default=None, annotation=options.Method),
    _setting("--epsilon", float, "The largest error that counts as correct."),
    _setting("--item-threshold", float, "The similarity from which items pool their trust."),
    _setting("--trust-threshold", float, "The trust that a producer needs to pass the filter."),
    _setting("--min-overlap", int, "The co-ratings that a similarity needs."),
    _setting("--similarity", str, "pearson or cosine, for user-cf and item-cf.", metavar="NAME"),
    _setting("--horizon", int, "How many steps trust is propagated."),
    _setting("--paths", str, "compose or most-confident, for inferred-trust.", metavar="NAME"),
    _setting("--cache-mb", int, "Megabytes for the cache of co-rating sums."),
)


def with_model_options(*, without: str = "") -> Decorator:
    """Fill a command's parameter `settings: dict[str, Any]` with those that were given."""
    members = {setting.name: setting for setting in _SETTINGS if setting.name != without}
    return grouped("settings", members, options.given)
