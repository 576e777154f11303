"""What every query is, and the kinds of parameter that they share."""

import math
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, TypeVar

from msgspec import Meta, Struct

from ....methods.names import METHODS
from ....stream.values import MAX_ID_LENGTH, to_time

if TYPE_CHECKING:
    from ....methods.recommender import Recommender

MAX_RESULTS = 1_000
MAX_LISTED_IDS = 100_000

Answer = TypeVar("Answer")

TextId = Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)]
Id = TextId | int
Ids = Annotated[list[Id], Meta(max_length=MAX_LISTED_IDS)]
Count = Annotated[int, Meta(ge=0, le=MAX_RESULTS, description="The most results to return.")]
Offset = Annotated[int, Meta(ge=0, description="How many results to pass over first.")]
# The model checks the name, with a message that lists the choices.
Method = Annotated[
    str,
    Meta(description="By default the service's own.", extra_json_schema={"enum": list(METHODS)}),
]
Time = Annotated[
    str | float,
    Meta(description="Unix seconds, milliseconds or ISO 8601. By default the newest event's."),
]


class Query(
    Struct, Generic[Answer], kw_only=True, omit_defaults=True, forbid_unknown_fields=True, gc=False
):
    """A subclass's fields are its parameters, and its docstring is its route's summary."""

    route: ClassVar[str]
    needs_full_key: ClassVar[bool] = False
    """Its answer names users whom the caller did not, or holds the site's business figures."""
    is_bulk: ClassVar[bool] = False
    """The model shares it out among threads."""

    def answer(self, model: "Recommender") -> Answer:
        raise NotImplementedError

    def answer_naming_nobody(self, model: "Recommender") -> Answer:
        """What the holder of a read-only key is told."""
        return self.answer(model)

    @classmethod
    def answer_type(cls) -> Any:
        return cls.answer.__annotations__["return"]


class TimedQuery(Query[Answer], kw_only=True):
    at: Time | None = None

    @property
    def time(self) -> float | None:
        try:
            return None if self.at is None else to_time(self.at, math.inf)
        except ValueError as error:
            raise ValueError(f"at: {error}") from None
