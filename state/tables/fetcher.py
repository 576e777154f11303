"""How a kernel on a cluster's front end gets what only the shards have.

It says what it will `want`, and goes on. When it must `fetch` something, all that is wanted comes
in the same round of calls. So a missing `want` costs a round, and never changes an answer.
"""

from ..compile.callback import call_back
from ..compile.jit import kernel
from ..compile.struct import Flags, Floats, Ints, Struct

# What is asked for. Lists are asked for by their own `Adjacency.remote`.
RATINGS_OF_USER, RATERS_OF_ITEM, INTERACTIONS_OF_USER, VISITORS_OF_ITEM = range(1, 5)
RATERS_UP_TO, VISITORS_UP_TO, ITEM_STATS, POPULAR_ITEMS, IS_QUIET = range(5, 10)
ROW_OF_USER, ROW_OF_ITEM, POOLED_COUNTERS, IS_PROXY = range(10, 14)

MOST_WANTED = 1 << 17


class FetchError(Exception):
    """Ends a kernel. The fetcher's owner knows the cause."""


class Fetcher(Struct):
    callback: int
    """The address of the `Callback` that runs a round. It returns less than 0 if that failed."""
    count: int
    what: Flags
    subject: Ints
    """Mostly a user's or an item's code."""
    bound: Floats
    """The first place of a list that will be read, or a time."""


@kernel
def want(fetcher: Fetcher, what: int, subject: int, bound: float) -> None:
    nth = min(fetcher.count, len(fetcher.what) - 1)
    fetcher.what[nth], fetcher.subject[nth], fetcher.bound[nth] = what, subject, bound
    fetcher.count = nth + 1


@kernel
def fetch(fetcher: Fetcher, what: int, subject: int, bound: float) -> int:
    """Returns the answer, if that is a number. Any other is in its place afterwards."""
    want(fetcher, what, subject, bound)
    answer = call_back(fetcher.callback)
    if answer < 0:
        raise FetchError
    return answer
