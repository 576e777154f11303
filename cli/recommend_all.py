"""`trustream recommend-all`."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import typer

from . import options
from .asking import load, service_of, where_to_ask
from .groups import with_options
from .list_options import OnlyRepeats, Repeats, Segment, list_settings, repeats_of, rule_settings
from .output import progress, say, working
from .writing import PIPE, File, Force, Form, checked_format, writing

# Enough to keep the cores busy, and few enough for the progress bar and Ctrl-C.
RESULTS_AT_ONCE = 10_000


@with_options(where_to_ask, list_settings, rule_settings)
def recommend_all(
    context: typer.Context,
    file: File,
    method: options.QueryMethod = None,
    repeats: Repeats = None,
    only_repeats: OnlyRepeats = False,
    segment: Segment = None,
    form: Form = None,
    force: Force = False,
) -> None:
    """Write every user's list to a file, working on all cores.

    Examples:
      trustream recommend-all lists.parquet --state model
      trustream recommend-all lists.csv --state model -n 20 --where '{"in_stock": true}'
    """
    from ..consumers.list_files import ListsByUser, write_lists

    chosen = checked_format(context, file, form, force)
    asked = list_settings.of(context) | rule_settings.of(context)
    asked |= options.given(
        method=method, repeats=repeats_of(repeats, only_repeats), segment=segment
    )
    with ExitStack() as stack:
        with working("Loading"):
            client = service_of(context, is_patient=True)
            model = stack.enter_context(client) if client else load(Path(context.params["state"]))
            users = model.users()
        advance = stack.enter_context(progress("Making lists", len(users)))

        def lists() -> Iterator[ListsByUser]:
            step = max(RESULTS_AT_ONCE // max(asked["n"], 1), 1)
            for start in range(0, len(users), step):
                some = users[start : start + step]
                yield dict(zip(some, model.recommend_many(some, **asked), strict=True))
                advance(len(some))

        write_lists(lists(), stack.enter_context(writing(file)), chosen, asked["offset"] + 1)
    if file != PIPE:
        say(f"Wrote the lists of {len(users):,} users to {file}.")
