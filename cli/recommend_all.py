"""`trustream recommend-all`."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import options
from .asking import load, service_of, where_to_ask
from .groups import with_options
from .list_options import OnlyRepeats, Repeats, Segment, list_settings, repeats_of, rule_settings
from .output import progress, say, working
from .writing import PIPE, File, Force, Form, checked_format, writing

if TYPE_CHECKING:
    from ..consumers.list_files import ListsByUser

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
    ray: Annotated[
        str | None,
        options.option(
            "--ray",
            "For a cluster's --state: use all nodes, and make FILE a folder of Parquet parts.",
            "Cluster",
            metavar="ADDRESS",
        ),
    ] = None,
) -> None:
    """Write every user's list to a file, working on all cores.

    Examples:
      trustream recommend-all lists.parquet --state model
      trustream recommend-all lists.csv --state model -n 20 --where '{"in_stock": true}'
      trustream recommend-all /shared/lists.parquet --state /shared/copy --ray head:6379
    """
    from ..consumers.list_files import write_lists

    chosen = checked_format(context, file, form, force)
    asked = list_settings.of(context) | rule_settings.of(context)
    asked |= options.given(
        method=method, repeats=repeats_of(repeats, only_repeats), segment=segment
    )
    if ray:
        if chosen != "parquet" or file == PIPE or file.exists() or service_of(context):
            context.fail("--ray needs --state, and a new name that ends in .parquet")
        _write_parts(file, Path(context.params["state"]), ray, asked)
        return
    with ExitStack() as stack:
        with working("Loading"):
            client = service_of(context, is_patient=True)
            model = stack.enter_context(client) if client else load(Path(context.params["state"]))
            users = model.users()
        lists = _lists(
            model, users, asked, stack.enter_context(progress("Making lists", len(users)))
        )
        write_lists(lists, stack.enter_context(writing(file)), chosen, asked["offset"] + 1)
    if file != PIPE:
        say(f"Wrote the lists of {len(users):,} users to {file}.")


def _lists(
    model: Any, users: list[str], asked: dict[str, Any], advance: Callable[[int], object]
) -> Iterator["ListsByUser"]:
    step = max(RESULTS_AT_ONCE // max(asked["n"], 1), 1)
    for start in range(0, len(users), step):
        some = users[start : start + step]
        yield dict(zip(some, model.recommend_many(some, **asked), strict=True))
        advance(len(some))


def _write_parts(folder: Path, state: Path, ray: str, asked: dict[str, Any]) -> None:
    from ..cluster.model import Cluster
    from ..cluster.spreading import spread
    from ..state.storage.overview import read_overview

    read_overview(state)  # Or a wrong name would make an empty cluster.
    with (
        working("Making lists"),
        Cluster(address=None if ray == "local" else ray, state=state) as cluster,
        tempfile.TemporaryDirectory(dir=folder.resolve().parent) as drafts,
    ):
        users = cluster.users()
        cluster.recommend_many(
            users[:1], **asked
        )  # It checks the options, and fits if that is due.
        (draft := Path(drafts, folder.name)).mkdir()
        parts = spread(cluster, state, users, partial(_write_part, draft, asked))
        draft.rename(folder)
    say(f"Wrote the lists of {len(users):,} users to {folder}, in {parts} parts.")


def _write_part(
    folder: Path, asked: dict[str, Any], model: Any, users: list[str], part: int
) -> None:
    from ..consumers.list_files import write_lists
    from ..methods.threads import on_threads

    with on_threads(1), (folder / f"part-{part:05}.parquet").open("wb") as out:
        write_lists(
            _lists(model, users, asked, lambda count: None), out, "parquet", asked["offset"] + 1
        )
