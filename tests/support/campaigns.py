"""A site with a year of ordinary traffic, and made-up accounts to send at it."""

import random

DAY = 86_400
START = 1_500_000_000
END = START + 365 * DAY


def ordinary_ratings(seed=0, users=400, items=120, days=365):
    """People join all the time, and rate over the next months. Low item numbers are the hits."""
    rng = random.Random(seed)
    quality = [2.8 + 1.2 * (item % 2) for item in range(items)]
    odds, events = [1 / (item + 8) for item in range(items)], []
    for user in range(users):
        joined, bias = END - rng.uniform(0, days) * DAY, rng.gauss(0, 0.4)
        for place, item in enumerate(dict.fromkeys(rng.choices(range(items), odds, k=20))):
            time = joined + bool(place) * rng.uniform(0, min(END - joined, 120 * DAY))
            rating = min(max(round(rng.gauss(quality[item] + bias, 0.8)), 1), 5)
            events.append(
                {"user": f"u{user}", "item": f"i{item}", "rating": rating, "timestamp": int(time)}
            )
    return sorted(events, key=lambda event: event["timestamp"])


def as_views(events):
    return [
        {key: event[key] for key in ("user", "item", "timestamp")} | {"action": "view"}
        for event in events
    ]


def campaign(users, ratings, seconds=600, start=END, seed=0):
    """Each user in turn gives `ratings`, by item, in one sitting. Of several values, any one."""
    rng, events = random.Random(seed), []
    for number, user in enumerate(users):
        time = int(start + seconds * (number + rng.random()) / len(users))
        for place, (item, given) in enumerate(ratings.items()):
            rating = rng.choice(given) if isinstance(given, list) else given
            events.append({"user": user, "item": item, "rating": rating, "timestamp": time + place})
    return events


def accounts(count, prefix="fake"):
    return [f"{prefix}{number}" for number in range(count)]
