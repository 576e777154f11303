"""All that the default prediction knows about a user and an item. Ratings are in hundredths."""

from .....state.compile.jit import inlined
from .....state.compile.struct import Codes, Flags, Floats, Struct, Values

MOST_RATED, MOST_RATERS = 1_024, 640
"""How many of the user's ratings, and of the item's, are read."""
THIN_USER, THIN_ITEM, BARE_ITEM = 50, 100, 8
"""From this many ratings on these are not read: trust statements, item details, lookalikes."""
FEW_FAVOURITES = 16
"""The details of a user's items are always read if there are fewer than this."""
PRIOR = 3
"""A mean is shrunk as if it had this many more ratings, all at the mean of all."""


class RatingList(Struct):
    """The user's ratings or the item's, from old to new.

    A "partner" is the other end of a rating, and is compared with the "target": the user's items
    with the item asked about, the item's raters with the user.
    """

    size: int
    partner: Codes
    given: Values
    partner_size: Floats
    partner_total: Floats
    """The number and the sum of the partner's ratings, this one among them."""
    partner_sizes: float
    """The sum of `partner_size`: how many co-ratings the list's owner has."""
    pearson: Floats
    overlap: Values
    """With the target. Both are 0 for a partner that is the target."""

    def __init__(self, longest: int) -> None:
        self.allocate(longest, "partner", "given", "partner_size", "partner_total")
        self.allocate(longest, "pearson", "overlap")


class GroupBias(Struct):
    """Of the users or items tied to the one asked about. Each counts by its tie and its ratings."""

    weight: float
    shift: float
    """The weighted sum of their means' distances from the mean of all ratings."""


class PairSample(Struct):
    low: float
    high: float
    """The ends of the scale."""
    count: int
    total: float
    squares: float
    users: int
    items: int
    """Of all ratings."""

    user_reads: int
    """Grows whenever the user's part is read. Predictions for one user share one read."""
    rated: RatingList
    rated_at: Floats
    described: int
    """How many of the user's items have details. Counted only below `FEW_FAVOURITES`."""

    item: int
    item_size: int
    item_mean: float
    """Of all the item's ratings that are not withheld. `raters` may be a draw from them."""
    raters: RatingList
    compared: int
    is_compared: Flags
    """By rater: their history was read."""

    is_described: int
    cosine: Floats
    """Of the item's details with those of each item in `rated`."""
    lookalikes: GroupBias

    has_circle: int
    trust: Floats
    """The user's in each of `raters`."""
    trustees: GroupBias

    def __init__(self) -> None:
        self.rated, self.raters = RatingList(MOST_RATED), RatingList(MOST_RATERS)
        self.lookalikes, self.trustees = GroupBias(), GroupBias()
        self.allocate(MOST_RATED, "rated_at", "cosine")
        self.allocate(MOST_RATERS, "is_compared", "trust")


@inlined
def partners_of(ratings: RatingList) -> Codes:
    return ratings.partner[: ratings.size]
