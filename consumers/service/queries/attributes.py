"""The query that tells a form what lists can be filtered by."""

from typing import TYPE_CHECKING

from msgspec import Struct

from ....methods.filters.summaries import AttributeSummary
from .base import Query

if TYPE_CHECKING:
    from ....methods.recommender import Recommender


class Attributes(Struct):
    attributes: list[AttributeSummary]


class AttributesQuery(Query[Attributes]):
    """The tags and attributes of the items that are not hidden, with their types and values"""

    route = "/v1/attributes"

    def answer(self, model: "Recommender") -> Attributes:
        return Attributes(model.attribute_summaries())
