"""The options that every list takes, checked."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

from ...stream.events import MAX_TAG_LENGTH
from ...stream.values import shown, to_count, to_id, to_text
from ..filters.caps import parse_caps
from ..filters.conditions import TAGS, Among, Condition, as_compared, parse_where
from .rules.business import Rules


class ListOptions(NamedTuple):
    """None, or nothing, is no restriction."""

    offset: int
    end: int
    """The entries from `offset` up to this one are asked for."""
    candidates: list[str] | None
    exclude: list[str] | None
    conditions: list[Condition]
    has_where: bool
    max_per: dict[str, int]
    rules: Rules | None = None
    is_each_wanted: bool = False
    """The ranking must score all the candidates, such as a search engine's hits."""

    @classmethod
    def of(
        cls,
        n: Any,
        offset: Any,
        candidates: Any,
        exclude: Any,
        tags: Any,
        where: Any,
        max_per: Any,
        boost: Any = None,
        pin: Any = None,
        quota: Any = None,
    ) -> Self:
        conditions = [] if where is None else [parse_where(where)]
        if tags := _checked(tags, "tags", lambda tag: to_text(tag, "a tag", MAX_TAG_LENGTH)):
            conditions.append(Among(TAGS, [as_compared(TAGS, tag) for tag in tags]))
        n, offset = to_count(n), to_count(offset, "offset")
        return cls(
            offset,
            offset + n if n else 0,
            _checked(candidates, "candidates", lambda item: to_id(item, "a candidate")),
            _checked(exclude, "exclude", lambda item: to_id(item, "an excluded item")),
            conditions,
            bool(where),
            {} if max_per is None else parse_caps(max_per),
            Rules.of(boost, pin, quota, offset + n),
        )


def _checked(values: Any, name: str, check: Callable[[Any], str]) -> list[str] | None:
    if values is None:
        return None
    if isinstance(values, str):
        return [check(values)]
    if not isinstance(values, Iterable) or isinstance(values, bytes):
        raise ValueError(f"{name} must be a list, not {shown(values)}")
    return list(map(check, values))
