"""The settings that a state stores besides its scale and method."""

from typing import Annotated, Any

from .groups import OptionGroup
from .options import given, option


def _setting(flag: str, text: str, **details: Any) -> Any:
    return option(flag, text, "Model", **details)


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
) -> dict[str, Any]:
    """Those that were given, as keyword arguments of the model."""
    return given(**locals())
