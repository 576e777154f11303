"""Asking two models the same, and comparing all that they say."""

import math

import msgspec

from trustream.methods.names import METHODS, SOCIAL_METHODS

SERVED = [name for name in METHODS if name not in SOCIAL_METHODS]
_CACHE = ("cache_bytes", "cache_hits", "cache_misses")


def assert_close(ours, theirs, where=""):
    """Equal, but for the last bits of sums."""
    if isinstance(ours, float) and isinstance(theirs, float):
        assert math.isclose(ours, theirs, rel_tol=1e-7, abs_tol=1e-7), (where, ours, theirs)
    elif isinstance(ours, dict):
        assert ours.keys() == theirs.keys(), (where, ours, theirs)
        for key in ours.keys() - _CACHE:
            assert_close(ours[key], theirs[key], f"{where}.{key}")
    elif isinstance(ours, list | tuple):
        assert len(ours) == len(theirs), (where, ours, theirs)
        for place, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_close(*pair, f"{where}[{place}]")
    else:
        assert ours == theirs, (where, ours, theirs)


def answer(model, call, *args, **options):
    try:
        found = getattr(model, call)(*args, **options)
    except ValueError as error:
        return str(error)
    if call.startswith("current_"):
        return sorted(msgspec.json.encode(event) for event in found)
    return msgspec.to_builtins(found, enc_hook=lambda value: value.tolist())


def assert_same(cluster, machine, call, *args, **options):
    where = f"{call}{args}{options}"
    assert_close(*(answer(it, call, *args, **options) for it in (cluster, machine)), where)


def assert_same_answers(cluster, machine, users, items, rng):
    """Every kind of query, about some of these ids."""

    def same(call, *args, **options):
        assert_same(cluster, machine, call, *args, **options)

    user, other, item = rng.choice(users), rng.choice(users), rng.choice(items)
    newest = machine.counts().newest
    earlier = newest and newest * rng.choice([0.5, 0.99, 0.9999])
    for call in "counts", "users", "items", "shelves", "suspects":
        same(call)
    for someone in rng.sample(users, min(len(users), 3)):
        same("history", someone)
        same("recommend", someone, explain=True)
    same("export_user", user)
    same("recommend", user, at=earlier)
    same("recommend", user, repeats="only")
    same("recommend", user, segment="FR")
    same("recommend", None)
    same("recommend", None, session=rng.sample(items, 2))
    same("recommend", user, method=rng.choice(SERVED), n=3, candidates=items[:8])
    same(
        "recommend",
        None,
        ratings={item: machine.scale.high},
        method="user-cf",
        candidates=items[:8],
    )
    same("recommend_many", [user, other, "nobody"])
    same("rerank", user, items[:20])
    for kind in None, "together", "alternatives":
        same("similar_items", item, kind=kind)
    same("similar_items", item, method=rng.choice(["item-cf", "popular"]))
    for window in "all", "hour", "week":
        same("trending", window, at=rng.choice([None, earlier]), segment=rng.choice([None, "DE"]))
    for method in "itbcf-plus", "itbcf-cb", rng.choice(SERVED):
        same("explain", user, item, method)
        same("predict_many", [user, other, user], [item, item, rng.choice(items)], method=method)
    for call in "trust", "counters", "has_rated":
        same(call, user, item)
    same("user_similarity", user, other)
    same("item_similarity", item, rng.choice(items))
    same("item_details", item)
    same("shelf", "home", user)
    same("experiment", "home")
