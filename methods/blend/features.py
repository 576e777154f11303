"""The table of what `itbcf-plus` knows about a pair: terms to add up, and signals that weigh them.

Each line below names some features and gives them their places. The kernels use the places; the
stored weights and the fit use the names.
"""

from typing import NamedTuple


class Term(NamedTuple):
    name: str
    part: str
    """Of an explanation."""
    is_signed: bool
    """Its weight lies between -1 and 1, and not between 0 and 2."""


class View(NamedTuple):
    """A weighting of one side's ratings."""

    row: int
    """Of the side's weights."""
    residual: int
    expectation: int
    """Two terms: the weighted means of those."""
    weight: int
    """A signal: how much weight there is."""


class Group(NamedTuple):
    """Users or items tied to the one asked about."""

    mean: int
    weight: int


class Summary(NamedTuple):
    """Three terms and five signals about a whole side."""

    bias_slope: int
    similarity_slope: int
    fame_slope: int
    has_some: int
    has_many: int
    fame: int
    residual_noise: int
    rating_noise: int


TERMS: list[Term] = []
SIGNALS: list[str] = []
VIEWS: dict[str, View] = {}


def _term(name: str, part: str, is_signed: bool = False) -> int:
    TERMS.append(Term(name, part, is_signed))
    return len(TERMS) - 1


def _signal(name: str) -> int:
    SIGNALS.append(name)
    return len(SIGNALS) - 1


def _view(name: str, part: str) -> View:
    terms = _term(f"{name}.residual", part), _term(f"{name}.expectation", part, is_signed=True)
    VIEWS[name] = View(len(VIEWS), *terms, _signal(f"{name}.weight"))
    return VIEWS[name]


def _group(name: str, part: str) -> Group:
    return Group(_term(f"{name}.mean", part), _signal(f"{name}.weight"))


def _summary(side: str, bias_part: str, neighbours_part: str) -> Summary:
    signals = "has-some", "has-many", "fame", "residual-noise", "rating-noise"
    return Summary(
        _term(f"{side}.bias-slope", bias_part),
        _term(f"{side}.similarity-slope", neighbours_part),
        _term(f"{side}.fame-slope", bias_part, is_signed=True),
        *(_signal(f"{side}.{name}") for name in signals),
    )


# The user's ratings.
RATED = _view("rated", "user-bias")
SIMILAR_ITEMS = _view("similar-items", "item-neighbours")
CO_RATED = _view("co-rated", "item-neighbours")
CLOSE_ITEMS = _view("close-items", "item-neighbours")
LIKE_ITEMS = _view("like-items", "like-items")
RECENT_CO_RATED = _view("recent-co-rated", "item-neighbours")
LAST_SECONDS = _view("last-seconds", "recent-ratings")
LAST_MINUTE = _view("last-minute", "recent-ratings")
THIS_SITTING = _view("this-sitting", "recent-ratings")
THIS_SEASON = _view("this-season", "recent-ratings")
RATED_SUMMARY = _summary("rated", "user-bias", "item-neighbours")

# The item's ratings.
RATERS = _view("raters", "item-bias")
PLAUSIBLE = _view("plausible", "item-bias")
SIMILAR_USERS = _view("similar-users", "user-neighbours")
CLOSE_USERS = _view("close-users", "user-neighbours")
CIRCLE = _view("circle", "trust-circle")
RATERS_SUMMARY = _summary("raters", "item-bias", "user-neighbours")

# Neither.
TRUSTEES = _group("trustees", "trust-circle")
LOOKALIKES = _group("lookalikes", "like-items")
SKEW = _term("skew", "skew", is_signed=True)
USER_BIAS_SIZE = _signal("rated.size")
ITEM_BIAS_SIZE = _signal("raters.size")
CLOSE_ITEMS_SIZE = _signal("close-items.size")
LAST_MINUTE_SIZE = _signal("last-minute.size")
OFF_CENTRE = _signal("off-centre")
DENSITY = _signal("density")
UNCOMPARED = _signal("uncompared")

TERM_COUNT, SIGNAL_COUNT = len(TERMS), len(SIGNALS)
