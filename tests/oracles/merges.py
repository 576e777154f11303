"""What merges make of timed events. It looks at all of them at once, and so knows no order."""

import math

from tests.oracles.world import World, kind_of


def path_of(sender, time, merges):
    """The ids that an event of this time passes, as the merges happen one after another."""
    path, left = [sender], sorted(merges)
    while some := [it for it in left if it[2] == path[-1] and it[0] >= time]:
        time, user, source = some[0]
        left = [it for it in left if (it[0], it[2]) != (time, source)]
        path.append(user)
    return path


def is_removed(event, users, removals):
    return any(
        removal["user"] in users
        and removal["timestamp"] >= event["timestamp"]
        and removal.get("item", event["item"]) == event["item"]
        and removal.get("action") in (None, event.get("action", "rating"))
        for removal in removals
    )


def world_after(events):
    """Each id's own events leave what they would. That goes to its owner, unless it is removed."""
    merges = [(it["timestamp"], it["user"], it["from"]) for it in events if kind_of(it) == "merge"]
    removals = [it for it in events if kind_of(it) in ("delete", "forget")]
    moved = [((-math.inf,), it) for it in events if kind_of(it) == "item"]
    sent = World.after(it for it in events if kind_of(it) not in ("merge", "item", "shelf"))
    for event in sent.events():
        if kind_of(event) == "trust":
            time = sent.time_of_trust(event["user"], event["trustee"])
            moved.append(((time,), event | {"timestamp": time}))
            continue
        if kind_of(event) == "interaction":
            name = event.get("id", (event["action"], event["timestamp"], event["count"]))
            event = sent.sent["interaction", event["user"], event["item"], name]
        path = path_of(event["user"], event["timestamp"], merges)
        if len(path) == 1 or not is_removed(event, path, removals):
            rank = event["timestamp"], path[0] == path[-1], path[0]
            moved.append((rank, event | {"user": path[-1], "sender": path[0]}))
    return World.after(event for _, event in sorted(moved, key=lambda pair: pair[0]))
