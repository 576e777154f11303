"""`trustream merge-users`."""

from typing import Annotated

import typer

from ..stream.events import Merge
from ..stream.values import to_id
from . import options
from .asking import send, where_to_ask
from .groups import with_options
from .output import say


@with_options(where_to_ask)
def merge_users(
    context: typer.Context,
    user: options.User,
    other: Annotated[str, typer.Argument(metavar="FROM", help="The other id, such as a cookie.")],
) -> None:
    """Give a user all that another id has done so far.

    Example:
      trustream merge-users ann cookie-7 --url http://127.0.0.1:8000
    """
    send(context, Merge(to_id(other, "from"), to_id(user, "user")))
    say(f"Merged {other} into {user}.")
