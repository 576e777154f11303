"""Boosts, pins, quotas and caps on a whole list whose scores are counts or ratings."""

import math
from collections import Counter
from fractions import Fraction


def meets(entry, where):
    [(name, test)] = where.items()
    value = entry.attributes.get(name)
    return value is not None and (value < test["$lt"] if isinstance(test, dict) else value == test)


def arranged(entries, boost, pin, quota, max_per):
    def score(entry):
        return entry.score * math.prod(rule["by"] for rule in boost if meets(entry, rule["where"]))

    def is_capped(entry):
        return any(
            counts[name, entry.attributes[name]] >= most
            for name, most in max_per.items()
            if name in entry.attributes
        )

    def due_at(rule):
        count = sum(meets(entry, rule["where"]) for entry in listed)
        return (count + Fraction(1, 2)) / Fraction(str(rule["share"]))

    listed, waiting = [], {pin[entry.item]: entry for entry in entries if entry.item in pin}
    left = sorted((it for it in entries if it.item not in pin), key=lambda e: (-score(e), e.item))
    while len(listed) < 100:
        counts = Counter(
            pair for it in [*listed, *waiting.values()] for pair in it.attributes.items()
        )
        place, left = len(listed) + 1, [entry for entry in left if not is_capped(entry)]
        due = [rule for rule in sorted(quota, key=due_at) if due_at(rule) <= place]
        choices = [entry for rule in due for entry in left if meets(entry, rule["where"])] + left
        if place in waiting or (waiting and not left):
            listed.append(waiting.pop(min(waiting)))
        elif left:
            listed.append(choices[0])
            left = [entry for entry in left if entry is not choices[0]]
        else:
            break
    return [entry.item for entry in listed]
