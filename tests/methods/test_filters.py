import pickle
import random
from functools import partial

import pytest

from tests.oracles.where import capped, matches
from trustream import Recommender
from trustream.methods.deadline import QueryStoppedError, limited
from trustream.methods.filters.conditions import MAX_DEPTH, MAX_PARTS, MAX_VALUES

NUMBERS = [-2.5, -1, -0.0, 0, 1, 1.0, 1e-300, 4.5, 50, 1_600_000_000]
TEXTS = ["", "en", "EN", "fr", "1", "é", *(f"brand{k}" for k in range(12))]
TIMES = ["2020-09-13T12:26:40Z", "2020-09-13T14:26:40+02:00", "2020-09-13", "1969-01-01T00:00"]
LONG_IDS = [2**60, 2**60 + 1]
VALUES = {
    "price": NUMBERS,
    "brand": TEXTS,
    "added": TIMES,
    "mixed": [True, False, *NUMBERS, *TEXTS[:5], *TIMES],
    "sizes": ["s", "m", "l", 1, 50],
    "seller": [*LONG_IDS, 1],
    "tags": ["Tea", "tea", "adult", "Straße", "STRASSE", "2020-09-13"],
}
LISTS = ("sizes", "tags")
ITEMS = 3_000
TESTS = ["$eq", "$ne", "$lt", "$lte", "$gt", "$gte", "$in", "$nin", "$all", "$exists", "$not"]


def random_fields(chance):
    fields = {}
    for name, values in VALUES.items():
        if chance.random() < 0.7:
            several = chance.sample(values, chance.randrange(3))
            fields[name] = several if name in LISTS else chance.choice([*values, None])
    return fields


def random_tests(chance, name, depth):
    values, tests = VALUES[name], {}
    for test in chance.sample(TESTS, chance.choice((1, 1, 2))):
        if test in ("$in", "$nin", "$all"):
            sizes = (0, 1, 2) if test == "$all" else (0, 1, 2, 20)
            tests[test] = chance.choices(values, k=chance.choice(sizes))
        elif test == "$exists":
            tests[test] = chance.random() < 0.5
        elif test == "$not":
            tests[test] = random_tests(chance, name, depth - 1) if depth else chance.choice(values)
        elif test in ("$eq", "$ne"):
            tests[test] = chance.choice(values)
        else:
            bounds = [
                value for value in values if type(value) is not bool and value not in LONG_IDS
            ]
            tests[test] = chance.choice(bounds)
    return tests


def random_where(chance, depth=2):
    where, keys = {}, [*VALUES, *(("$and", "$or", "$or", "$not") if depth else ())]
    for key in chance.sample(keys, chance.choice((1, 1, 2, 3))):
        if key == "$not":
            where[key] = random_where(chance, depth - 1)
        elif key in ("$and", "$or"):
            where[key] = [random_where(chance, depth - 1) for _ in range(chance.randrange(4))]
        elif chance.random() < 0.3:
            where[key] = chance.choice(VALUES[key])
        else:
            where[key] = random_tests(chance, key, depth)
    return where


class Shop:
    """Every item has a rating. `fields` has those that are not deleted."""

    def __init__(self, items, seed):
        self.chance = chance = random.Random(seed)
        self.model, self.fields, self.items = Recommender(), {}, [f"i{k}" for k in range(items)]
        rated = self.items + [self.items[int(items ** chance.random()) - 1] for _ in range(items)]
        users = [f"u{chance.randrange(items // 20)}" for _ in rated]
        self.model.learn_many(users, rated, chance.choices(range(1, 6), k=len(rated)))
        self.describe(self.items)

    def describe(self, items):
        edits = {item: random_fields(self.chance) for item in items}
        # Attributes alone do not bring a deleted item back; a title does.
        self.model.apply(
            {"type": "item", "item": item, "title": item, **edit} for item, edit in edits.items()
        )
        for item, edit in edits.items():
            self.fields[item] = self.fields.get(item, {}) | edit

    def delete(self, item):
        self.model.delete_item(item)
        self.fields.pop(item, None)

    def allowed(self, where):
        return {item for item, fields in self.fields.items() if matches(fields, where)}


def ids(entries):
    return [entry.item for entry in entries]


@pytest.fixture(scope="module")
def shop():
    return Shop(ITEMS, seed=0)


@pytest.fixture(params=["recommend", "visitor", "paper", "popular", "similar_items", "trending"])
def ask(request, shop):
    model = shop.model
    return {
        "recommend": partial(model.recommend, "u1"),
        "visitor": model.recommend,
        "paper": partial(model.recommend, "u1", method="item-cf"),
        "popular": partial(model.recommend, "u1", method="popular"),
        "similar_items": partial(model.similar_items, "i1"),
        "trending": partial(model.trending, "week"),
    }[request.param]


@pytest.mark.parametrize("seed", range(3))
def test_where_agrees_with_the_oracle_while_items_change(seed):
    shop = Shop(200, seed)
    for turn in range(200):
        shop.describe([*shop.chance.sample(shop.items, 30 if turn % 2 else 1), f"new{turn}"])
        shop.delete(shop.chance.choice(shop.items))
        if turn % 70 == 69:
            shop.model = pickle.loads(pickle.dumps(shop.model))
        where = random_where(shop.chance)
        assert set(ids(shop.model.recommend(n=1_000, where=where))) == shop.allowed(where), where


def test_a_short_filtered_list_is_the_start_of_what_the_filter_allows(shop):
    everything, chance = ids(shop.model.trending(n=ITEMS)), random.Random(1)
    for _ in range(100):
        where = random_where(chance)
        expected = [item for item in everything if matches(shop.fields[item], where)][:10]
        counts = [shop.model.item_details(item).ratings for item in expected]
        found = shop.model.trending(where=where)
        assert [entry.score for entry in found] == counts, where
        assert all(matches(shop.fields[item], where) for item in ids(found))


def test_one_item_in_a_thousand_still_fills_the_list():
    model, items = Recommender(), range(12_000)
    model.apply({"type": "item", "item": k, "tags": ["all"], "lot": k % 1_000} for k in items)
    model.learn_many([k // 30 for k in items], items, [4] * len(items))
    model.learn_many([k % 50 for k in range(350)], [k % 7 for k in range(350)], [5] * 350)
    for ask in partial(model.recommend, 1), partial(model.similar_items, 1), model.trending:
        assert [entry.attributes for entry in ask(where={"lot": 500})] == [{"lot": 500}] * 10


def test_every_list_takes_every_option(shop, ask):
    where, candidates = {"price": {"$gt": 0}}, shop.items[:400]
    exclude = ids(ask(n=3, where=where, candidates=candidates, tags="TEA"))
    found = ids(ask(n=3, where=where, candidates=candidates, exclude=exclude, tags=["TEA"]))
    allowed = shop.allowed(where | {"tags": "tea"}).intersection(candidates).difference(exclude)
    assert len(found) == 3
    assert set(found) <= allowed


@pytest.mark.parametrize(
    "options", [{}, {"where": {"brand": "fr"}}, {"max_per": {"brand": 3}}], ids=str
)
def test_pages_join_up(ask, options):
    pages = [entry for offset in range(0, 360, 45) for entry in ask(n=45, offset=offset, **options)]
    assert pages == ask(n=360, **options)
    assert ask(offset=2**70, **options) == []


def test_pages_join_up_among_a_great_many_ties():
    model = Recommender()
    model.apply({"type": "item", "item": k, "brand": k % 300} for k in range(9_000))
    for size, options in (2_500, {}), (70, {"max_per": {"brand": 1}}):
        pages = [model.recommend(n=size, offset=page * size, **options) for page in range(5)]
        whole = ids(model.recommend(n=10_000, **options))
        assert [item for page in pages for item in ids(page)] == whole
        assert len(set(whole)) == (300 if options else 9_000)


@pytest.mark.parametrize("max_per", [{"brand": 1}, {"tags": 2, "mixed": 1}], ids=str)
def test_a_cap_skips_the_items_whose_value_is_full(shop, ask, max_per):
    where = {name: {"$exists": True} for name in max_per}
    for options in {}, {"where": where}:
        expected = capped(ids(ask(n=ITEMS, **options)), shop.fields, max_per)[:25]
        assert ids(ask(n=25, max_per=max_per, **options)) == expected


def test_a_user_has_what_they_rated_or_chose_left_out():
    model = Recommender()
    model.learn_many([*"aaaabbbb", "ann"], [*"wxyzwxyz", "x"], [5] * 9)
    model.interact_one("ann", "y")
    assert ids(model.similar_items("w", user="ann")) == ["z"]
    assert set(ids(model.trending(user="ann"))) == {"w", "z"}
    assert len(model.trending(user="nobody")) == 4


def test_recommend_many_gives_each_users_list_in_order(shop):
    users, options = [f"u{k % 130}" for k in range(300)], {"where": {"tags": "tea"}, "offset": 1}
    expected = {user: shop.model.recommend(user, 3, **options) for user in set(users)}
    assert shop.model.recommend_many(users, 3, **options) == list(map(expected.get, users))
    assert shop.model.recommend_many([]) == []
    with pytest.raises(QueryStoppedError), limited(0):
        shop.model.recommend_many(users)
    with pytest.raises(ValueError, match="users must be a list"):
        shop.model.recommend_many("u1")


def nested(depth):
    return {"$not": nested(depth - 1)} if depth else {"price": 1}


def endless():
    where = {}
    where["$or"] = [where] * 50
    return where


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": {"prise": 1}}, "no item has the attribute 'prise'; did you mean 'price'"),
        ({"where": {"$or": [{}, {"title": {"$in": []}}]}}, "attribute 'title'"),
        ({"where": {"prise": 1}, "n": 0, "candidates": []}, "'prise'"),
        ({"where": {"price": {"$less": 1}}}, r"'\$less' is no operator for 'price'"),
        ({"where": {"price": {"lt": 1}}}, "'lt' is no operator"),
        ({"where": {"$nor": []}}, r"'\$nor' is no operator"),
        ({"where": {"price": "cheap"}}, "'price' holds numbers or times, so 'cheap' can match no"),
        ({"where": {"price": {"$ne": True}}}, "'price' holds numbers"),
        ({"where": {"brand": {"$lt": 5}}}, "'brand' holds text"),
        ({"where": {"added": {"$in": ["soon"]}}}, "'added' holds numbers or times"),
        ({"where": {"prise": {"$ne": 1}}}, "did you mean 'price'"),
        ({"where": {"price": {}}}, "'price' has no test"),
        ({"where": {"price": None}}, r"use \$exists"),
        ({"where": {"price": {"$lt": float("nan")}}}, "cannot be compared with nan"),
        ({"where": {"price": {"$lt": True}}}, "takes a number, a time or text"),
        ({"where": {"sizes": ["s", "m"]}}, r"use \$in or \$all"),
        ({"where": {"brand": {"$in": "en"}}}, r"\$in takes a list"),
        ({"where": {"brand": {"$exists": "no"}}}, "true or false"),
        ({"where": {7: 1}}, "a key must be text"),
        ({"where": "price < 5"}, "must be an object"),
        ({"where": nested(MAX_DEPTH)}, "nested more than"),
        ({"where": endless()}, "nested more than"),
        ({"where": {"$or": [{}] * MAX_PARTS}}, "more than 256 parts"),
        ({"where": {"price": {"$in": [1] * (MAX_VALUES + 1)}}}, "more than 10,000 values"),
        ({"max_per": {"brnad": 1}}, "did you mean 'brand'"),
        ({"max_per": {"brand": 0}}, "at least 1"),
        ({"max_per": "brand"}, "max_per must give counts"),
        ({"offset": -1}, "offset must be a whole number"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_option_is_named(shop, options, message):
    model = shop.model
    for ask in model.recommend, partial(model.similar_items, "unknown"), model.trending:
        with pytest.raises(ValueError, match=message):
            ask(**options)


def test_an_attribute_that_was_only_removed_can_still_be_named():
    model = Recommender()
    model.apply([{"type": "item", "item": "x", "sale": sale} for sale in (True, None)])
    assert model.recommend(where={"sale": True}) == []


@pytest.mark.parametrize("written", [(1, 0), (True, False), (1, False)])
def test_a_flag_may_be_written_as_one_and_zero(written):
    model = Recommender()
    model.apply({"type": "item", "item": k, "In stock?": it} for k, it in enumerate(written))
    for test in (True, 1, {"$ne": False}, {"$gt": 0}):
        assert ids(model.recommend(where={"In stock?": test})) == ["0"]
    with pytest.raises(ValueError, match="'yes' can match no item"):
        model.recommend(where={"In stock?": "yes"})


def test_an_attributes_type_is_that_of_its_current_values():
    model = Recommender()
    model.apply([{"type": "item", "item": "x", "size": "M"}])
    assert ids(model.recommend(where={"size": "M"})) == ["x"]
    model.apply([{"type": "item", "item": "x", "size": 38}])
    assert ids(model.recommend(where={"size": 38})) == ["x"]
    with pytest.raises(ValueError, match="'size' holds numbers"):
        model.recommend(where={"size": "M"})


def test_a_shelf_outlives_the_last_item_with_its_attribute():
    model = Recommender()
    model.apply([{"type": "item", "item": "x", "adult": True}, {"type": "item", "item": "y"}])
    model.delete_item("x")
    for same in (model, pickle.loads(pickle.dumps(model))):
        assert ids(same.recommend(where={"adult": {"$ne": True}})) == ["y"]
        assert same.recommend(where={"adult": True}) == []
        assert ids(same.recommend(where={"banned": {"$ne": True}})) == ["y"]
