"""Queries about one suspect burst: who is in it, and the deletes that remove it whole."""

import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, Struct

from ....methods.answers import PastEvent, Suspect
from ....methods.deadline import check_deadline
from ....stream.events import RATING_ACTION, Delete
from ....stream.values import to_id
from .base import Answer, Count, Id, Offset, Query

if TYPE_CHECKING:
    from ....methods.recommender import Recommender
    from ...client.client import Client

JUST_AFTER_SECONDS = 0.001


class _BurstQuery(Query[Answer], kw_only=True):
    needs_full_key = True
    item: Id
    kind: Literal["ratings", "interactions"]
    start: Annotated[float, Meta(description="Exactly as `/v1/suspects` gives it.")]

    def burst(self, model: "Recommender") -> Suspect:
        wanted = to_id(self.item, "item"), self.kind, self.start
        for burst in model.suspects():
            if (burst.item, burst.kind, burst.start) == wanted:
                return burst
        raise ValueError("this burst has changed, or is no longer being discounted")


class Account(Struct):
    """`events` are those in the burst. `joined` is the time of the account's oldest event."""

    user: str
    events: list[PastEvent]
    other_events: int
    joined: float


class Accounts(Struct):
    total: int
    accounts: list[Account]


class BurstAccountsQuery(_BurstQuery[Accounts]):
    """The accounts in a suspect burst, in the order in which they came"""

    route = "/v1/burst-accounts"
    n: Count = 100
    offset: Offset = 0

    def answer(self, model: "Recommender") -> Accounts:
        burst, accounts = self.burst(model), []
        for user in burst.users[self.offset :][: self.n]:
            check_deadline()
            past = model.history(user)
            if events := _events_in(burst, past):
                accounts.append(Account(user, events, len(past) - len(events), past[-1].timestamp))
        return Accounts(len(burst.users), accounts)


class Deletes(Struct):
    events: list[Delete]


class BurstDeletesQuery(_BurstQuery[Deletes]):
    """The events that remove a suspect burst whole, once they are posted to /v1/events"""

    route = "/v1/burst-deletes"

    def answer(self, model: "Recommender") -> Deletes:
        return Deletes(list(deletes_for(self.burst(model), model)))


def deletes_for(burst: Suspect, model: "Client | Recommender") -> Iterator[Delete]:
    """A burst of interactions leaves its members' ratings alone, and one of ratings the reverse."""
    moment = max(time.time(), burst.end + JUST_AFTER_SECONDS)
    for user in burst.users:
        check_deadline()
        actions = {RATING_ACTION}
        if burst.kind == "interactions":
            actions = {one.action or "" for one in _events_in(burst, model.history(user))}
        yield from (Delete(user, burst.item, moment, action=name) for name in sorted(actions))


def _events_in(burst: Suspect, past: Iterable[PastEvent]) -> list[PastEvent]:
    of_ratings = burst.kind == "ratings"
    return [one for one in past if one.item == burst.item and (one.action is None) == of_ratings]
