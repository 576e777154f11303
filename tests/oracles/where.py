"""The filters of lists, one item at a time. It imports nothing of the product."""

import operator
import re
from collections import Counter
from datetime import UTC, datetime

ORDERS = {"$lt": operator.lt, "$lte": operator.le, "$gt": operator.gt, "$gte": operator.ge}


def typed(name, value):
    if not isinstance(value, str):
        return "number", value
    if name == "tags":
        return "text", value.casefold()
    if re.fullmatch(r"\d{4}-\d\d-\d\d(T.*)?", value):
        moment = datetime.fromisoformat(value)
        return "number", moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return "text", value


def values_of(fields, name):
    value = fields.get(name)
    elements = [] if value is None else value if isinstance(value, list) else [value]
    return [typed(name, element) for element in elements]


def matches(fields, where):
    return all(_entry_holds(fields, key, given) for key, given in where.items())


def _entry_holds(fields, key, given):
    if key == "$not":
        return not matches(fields, given)
    if key in ("$and", "$or"):
        return (all if key == "$and" else any)(matches(fields, part) for part in given)
    tests = given if isinstance(given, dict) else {"$eq": given}
    return all(_test_holds(fields, key, *test) for test in tests.items())


def _test_holds(fields, name, test, given):
    values = values_of(fields, name)
    match test:
        case "$eq":
            return typed(name, given) in values
        case "$ne":
            return typed(name, given) not in values
        case "$in":
            return any(typed(name, one) in values for one in given)
        case "$nin":
            return not any(typed(name, one) in values for one in given)
        case "$all":
            return bool(given) and all(typed(name, one) in values for one in given)
        case "$exists":
            return given == (bool(values) if name == "tags" else fields.get(name) is not None)
        case "$not":
            return not _entry_holds(fields, name, given)
    kind, bound = typed(name, given)
    return any(own == kind and ORDERS[test](value, bound) for own, value in values)


def capped(ranked, fields_of, max_per):
    counts, kept = Counter(), []
    for item in ranked:
        values = {(name, value) for name in max_per for value in values_of(fields_of[item], name)}
        if all(counts[name, value] < max_per[name] for name, value in values):
            counts.update(values)
            kept.append(item)
    return kept
