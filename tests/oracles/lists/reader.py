"""One query's view of a site: at its time, without its user, and without the suspects it found."""

import math
from collections import defaultdict
from itertools import product
from types import SimpleNamespace

from tests.oracles.lists.site import DONE, KINDS, RATED, around, best, strength, weight_of


class Reader:
    def __init__(self, site, at=math.inf, asker=None, is_guarded=True, sample_share=1):
        self.site, self.at, self.asker, self.is_guarded = site, at, asker, is_guarded
        self.suspects, self.suspect_items = {kind: set() for kind in KINDS}, set()
        self.sample_share = sample_share

    def share_of(self, budget):
        return int(budget * self.sample_share)

    def withheld(self, kind, item):
        return self.site.withheld.users(kind, item) if self.is_guarded else set()

    def kept(self, kind, item):
        """The item's users from old to new, but for those who are withheld from it."""
        return [
            it for it in self.site.users[kind, item] if it.user not in self.withheld(kind, item)
        ]

    def screen(self, item, source=None, usual_share=1):
        """The accounts behind a suspect item are left out of all later samples."""
        withheld = self.site.withheld
        if not self.is_guarded or item in self.suspect_items:
            return
        for kind in KINDS:
            if withheld.is_notable(kind, item):
                self.suspects[kind] |= withheld.users(kind, item)
                self.suspect_items.add(item)
        link = source and withheld.crowds.link(source, item)
        for verdict in filter(None, [link, withheld.crowds.uptake(usual_share, item)]):
            self.suspects[DONE] |= set(verdict.users)
            self.suspect_items.add(item)

    def finds_suspect_item(self, scores, seeds, seeds_of):
        """Screens a personal list's best items. `seeds_of` has the seeds that a user likes."""
        known, crowds = len(self.suspect_items), self.site.withheld.crowds
        items = list(best(scores, 12, highest=1))
        for item in items:
            new = crowds.new(crowds.users(item)[-64:])
            liking = {it: sum(it in seeds_of.get(user, ()) for user in new) for it in seeds[:32]}
            sources = [it for it in liking if liking[it] >= 3 and it != item]
            source = max(sources, key=liking.get, default=None)
            self.screen(item, source, crowds.usual_share(items))
        return len(self.suspect_items) > known

    def finds_suspect_link(self, scores, sources):
        known = len(self.suspect_items)
        for source, item in product(sources, best(scores, 12, highest=1)):
            self.screen(item, source)
        return len(self.suspect_items) > known

    def users(self, item, most, only_active=False):
        """From new to old, each with their distance from the query's time. Raters come first."""
        found = []
        for kind in KINDS:
            if users := self.site.users[kind, item]:
                now = sum(it.time <= self.at for it in users)
                near = around(now, -(-most * len(users) // self.site.size(item)), users)
                places = [k for k in range(near.stop) if users[k].user not in self.suspects[kind]]
                read, earlier = places[::-1][: len(near)], places[::-1][len(near) :]
                if only_active and kind == DONE:
                    idle = [k for k in read if not users[k].weight and users[k].user != self.asker]
                    active = [k for k in earlier if strength(users[k].action)]
                    read = [k for k in read if k not in idle] + active[: len(idle)]
                found += [(users[k], abs(k - now) / len(users)) for k in read]
        return [(event, distance) for event, distance in found if event.user != self.asker]

    def sample(self, item, most, only_active=False):
        return [event for event, _ in self.users(item, most, only_active)]

    def last_place(self, history, item):
        places = range(len(history))[-1_024:]
        return max((k for k in places if history[k].item == item), default=None)

    def part_of_history(self, kind, user, item, span):
        """Around the user's last event for the item."""
        history = self.site.history[kind, user]
        anchor = self.last_place(history, item)
        anchor = len(history) - 1 if anchor is None else anchor
        end = min(len(history), max(anchor + span * 2 // 3, span))
        events, later = history[max(end - span, 0) : end], defaultdict(list)
        is_last, is_followed_up = [], []
        for event in reversed(events):
            is_last.insert(0, not later[event.item])
            is_followed_up.insert(0, kind == DONE and weight_of(later[event.item]) > 0)
            later[event.item].append(event)
        weight = {
            it: later[it][0].weight if kind == RATED else weight_of(later[it]) for it in later
        }
        return SimpleNamespace(
            kind=kind,
            user=user,
            whole=len(history),
            events=events,
            anchor=anchor - max(end - span, 0),
            weight=weight,
            weights=[weight[it.item] * last for it, last in zip(events, is_last, strict=True)],
            is_followed_up=is_followed_up,
        )
