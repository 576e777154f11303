"""From real PostgreSQL and MySQL, through Debezium and a real broker, to a served shelf."""

import itertools
import random
import shutil
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from kafka.admin import ConfigResource

from tests.conftest import unavailable
from tests.support.broker import COMPACTED, free_ports
from tests.support.database import FLATTENED, NO_SCHEMAS, Databases
from tests.support.examples import GUIDES, blocks_in, follow
from tests.support.following import following, held
from tests.support.serving import Served, until
from trustream.stream.records.mapping import RecordMapping

pytestmark = pytest.mark.slow

USERS, ITEMS = [str(number) for number in range(1, 9)], [f"p{number}" for number in range(12)]
CHEAP = {"in_stock": True, "price": {"$lt": 50}}
TABLES = {
    "products": "sku varchar(9) UNIQUE, name text, price numeric(8, 2), in_stock boolean",
    "reviews": "user_id int, sku varchar(9), stars numeric(2, 1), made date, UNIQUE (user_id, sku)",
    "sales": "user_id int, sku varchar(9), quantity int",
}
CONFIG = """
[topics."site.site.products"]
fields = { item = "sku", title = "name" }
[topics."site.site.reviews"]
fields = { user = "user_id", item = "sku", rating = "stars", timestamp = "made" }
[topics."site.site.sales"]
fields = { user = "user_id", item = "sku", count = "quantity" }
constants = { action = "purchase" }
"""
REVIEWS = {"user": "user_id", "item": "sku", "rating": "stars"}
REVIEW_COLUMNS = "(id int PRIMARY KEY, user_id int, sku text, stars int)"
PURCHASES = {"fields": {"user": "user_id", "item": "sku", "count": "quantity"}}
PURCHASES |= {"constants": {"action": "purchase"}}


@pytest.fixture(scope="module")
def databases(broker, tmp_path_factory):
    if not shutil.which("initdb") and not any(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        unavailable("there is no PostgreSQL server")
    if not shutil.which("mysqld"):
        unavailable("there is no MySQL server")
    with Databases(tmp_path_factory.mktemp("database"), broker) as running:
        yield running


@pytest.fixture(params=["postgres", "mysql"])
def database(databases, request):
    return getattr(databases, request.param)


@pytest.fixture
def schema(databases):
    """A name of the test's own. Its connector ends with the test."""
    name = f"s{next(_numbers)}"
    yield name
    databases.connect.delete(f"/connectors/{name}")


_numbers = itertools.count()


def eventually(look, expected):
    with suppress(AssertionError):
        until(lambda: look() == expected, patience=60)
    assert look() == expected


class Shop:
    """Random statements on three tables, which have a serial key and the default identity."""

    def __init__(self, database, schema, seed):
        self._database, self._schema = database, schema
        self._chance, self._last_id = random.Random(seed), 0
        database.run(f"CREATE SCHEMA {schema};")
        self._run(f"CREATE TABLE site.{t} (id int PRIMARY KEY, {it});" for t, it in TABLES.items())

    def _run(self, statements):
        self._database.run("".join(statements).replace("site.", f"{self._schema}."))

    def edit(self, count):
        self._run(self._statement() for _ in range(count))

    def reload(self):
        """Empty every table, put most of its rows back, and then give them all new keys."""
        self._run(
            f"CREATE TABLE site.kept AS SELECT * FROM site.{table} WHERE id % 4 > 0;"
            f"TRUNCATE site.{table}; INSERT INTO site.{table} SELECT * FROM site.kept;"
            f"DROP TABLE site.kept; UPDATE site.{table} SET id = id + 1000000;"
            for table in TABLES
        )

    def _statement(self):
        chance, table = self._chance, self._chance.choice(list(TABLES))
        self._last_id = new = self._last_id + 1
        user, (item, other) = chance.choice(USERS), chance.sample(ITEMS, 2)
        by_user = "" if table == "products" else f"user_id = {user} AND "
        row, clear = f"{by_user}sku = '{item}'", f"DELETE FROM site.{table} WHERE {by_user}sku ="
        price, stars = chance.randint(100, 9_999) / 100, chance.choice([1, 2.5, 4, 5, 5, 9, "NULL"])
        quantity = chance.choice([1, 1, 2, 3, 0])
        values, change = {
            "products": (f"'{item}', 'Tea {new}', {price}, {price < 80}", f"price = {price}"),
            "reviews": (f"{user}, '{item}', {stars}, '{2020 + new % 5}-01-01'", f"stars = {stars}"),
            "sales": (
                f"{user}, '{item}', {quantity}",
                chance.choice([f"quantity = {quantity}"] * 3 + ["user_id = NULL"]),
            ),
        }[table]
        insert = f"INSERT INTO site.{table} VALUES ({new}, {values});"
        one = f"id = (SELECT id FROM (SELECT min(id) id FROM site.{table} WHERE {row}) one)"
        return chance.choice(
            [
                *[insert if table == "sales" else f"{clear} '{item}'; {insert}"] * 3,
                f"UPDATE site.{table} SET {change} WHERE {row};",
                f"UPDATE site.{table} SET id = {new} WHERE {one};",
                f"{clear} '{other}'; UPDATE site.{table} SET sku = '{other}' WHERE {row};",
                f"{clear} '{item}';",
            ]
        )

    def contents(self):
        def rows(columns, table):
            return self._database.rows(f"SELECT {columns} FROM {self._schema}.{table}")

        reviews = rows("user_id, sku, stars", "reviews WHERE stars <= 5")
        done = Counter({(user, item, None): float(stars) for user, item, stars in reviews})
        for user, item, count in rows("user_id, sku, quantity", "sales WHERE user_id > 0"):
            done[user, item, "purchase"] += int(count)
        products = {
            item: {"name": name, "price": float(price), "in_stock": in_stock in "t1"}
            for item, name, price, in_stock in rows("sku, name, price, in_stock", "products")
        }
        shelf = {item for item, row in products.items() if row["in_stock"] and row["price"] < 50}
        return +done, products, shelf


def in_service(served):
    done = Counter()
    for user in USERS:
        for past in served.get("/v1/history", user=user, n=1_000)["items"]:
            action = None if past.get("rating") else past["action"]
            done[user, past["item"], action] += past["count"] if action else past["rating"]
    items = {item: served.client.get("/v1/item", params={"item": item}).json() for item in ITEMS}
    products = {
        item: {"name": about["title"]} | about["attributes"]
        for item, about in items.items()
        if about.get("title")
    }
    listed = served.client.post("/v1/recommend", json={"n": len(ITEMS), "where": CHEAP}).json()
    return done, products, {entry["item"] for entry in listed.get("items", ())}


def is_compacted(broker, topic):
    return len(broker.read(topic)) < sum(broker.ends(topic))


def test_the_state_equals_the_tables_through_restarts_compaction_and_truncates(
    broker, database, schema, tmp_path
):
    shop, config = Shop(database, schema, seed=1), tmp_path / "trustream.toml"
    config.write_text(f'kafka = "{broker.address}"\n{CONFIG.replace("site", schema)}')
    topics = [broker.topic(3, f"{schema}.{schema}.{table}", **COMPACTED) for table in TABLES]

    def serve(folder):
        return Served(tmp_path / folder, "--config", config)

    def check(served):
        expected = shop.contents()
        assert len(expected[0]) > 10
        assert expected[2]
        eventually(lambda: in_service(served), expected)

    shop.edit(300)
    database.capture(schema, **{"table.exclude.list": f"{schema}.kept"})
    with serve("model") as served:
        for count in (0, 300, 30):
            shop.edit(count)
            check(served)
        before = served.get("/v1/status")["events"]
        shop.edit(1_000)
        until(lambda: served.get("/v1/status")["events"] > before)
        served.kill()
    until(lambda: shop.edit(30) or all(is_compacted(broker, topic) for topic in topics))
    with serve("model") as served, serve("replica") as replica:
        check(served)
        check(replica)
        # A truncate has no key, which a compacted topic would refuse.
        policies = [ConfigResource("topic", name, {"cleanup.policy": "delete"}) for name in topics]
        broker.admin.alter_configs(policies)
        time.sleep(1)
        shop.edit(100)
        shop.reload()
        shop.edit(60)
        check(served)
    with serve("late replica") as replica:
        check(replica)


def following_table(broker, folder, schema, table, **mapping):
    skip_gap = mapping.pop("skip_gap", False)
    topic = f"{schema}.{schema}.{table}"
    return following(
        folder, broker.address, topic, mapping=RecordMapping(**mapping), skip_gap=skip_gap
    )


def purchases(follower):
    return sorted((one.item, one.count) for one in follower.model.current_interactions())


def test_a_state_that_may_have_missed_a_delete_stops(broker, databases, schema, tmp_path):
    database, table = databases.postgres, f"{schema}.reviews"
    topic = broker.topic(1, f"{schema}.{table}", **COMPACTED, delete_retention_ms=2_000)
    database.run(
        f"CREATE SCHEMA {schema}; CREATE TABLE {table} (id int PRIMARY KEY, user_id int, sku text,"
        f" stars int); INSERT INTO {table} VALUES (1, 1, 'x', 5), (2, 2, 'x', 4);"
    )
    database.capture(schema)

    def follower(folder, **options):
        return following_table(
            broker, tmp_path / folder, schema, "reviews", fields=REVIEWS, **options
        )

    with follower("model") as first:
        eventually(lambda: len(held(first.model)), 2)
    database.run(f"DELETE FROM {table} WHERE id = 1;")

    def is_delete_gone():
        database.run(f"UPDATE {table} SET stars = 3 WHERE id = 2;")
        time.sleep(0.3)
        return not any(b'"id":1}' in record.key for record in broker.read(topic))

    until(is_delete_gone)
    with follower("model") as returned:
        assert "there is a gap" in returned.stopped()
    with follower("new") as new:
        eventually(lambda: held(new.model), {("2", "x"): 3})
    with follower("model", skip_gap=True) as told:
        eventually(lambda: held(told.model), {("1", "x"): 5, ("2", "x"): 3})


def test_flattened_items_outlive_a_change_of_every_key(broker, database, schema, tmp_path):
    table, rows = f"{schema}.products", ", ".join(f"({n}, 'p{n}', 'Tea')" for n in range(200))
    database.run(
        f"CREATE SCHEMA {schema}; CREATE TABLE {table} (id int PRIMARY KEY, sku text, name text);"
        f"INSERT INTO {table} VALUES {rows};"
    )
    database.capture(schema, 3, **FLATTENED | NO_SCHEMAS)
    fields = {"item": "sku", "title": "name"}

    def titles(follower):
        return Counter(entry.title for entry in follower.model.recommend(n=300))

    with following_table(broker, tmp_path / "first", schema, "products", fields=fields) as first:
        eventually(lambda: titles(first), {"Tea": 200})
        database.run(
            f"UPDATE {table} SET id = id + 1000, name = 'Cup'; DELETE FROM {table} WHERE id = 1000;"
        )
        eventually(lambda: titles(first), {"Cup": 199})
    with following_table(broker, tmp_path / "new", schema, "products", fields=fields) as new:
        eventually(lambda: new.caught_up and titles(new), {"Cup": 199})


def test_a_truncate_spares_the_other_tables_of_its_topic(broker, database, schema, tmp_path):
    database.run(f"CREATE SCHEMA {schema};")
    for part in (1, 2):
        database.run(
            f"CREATE TABLE {schema}.part{part} {REVIEW_COLUMNS};"
            f"INSERT INTO {schema}.part{part} VALUES ({part}, {part}, 'x', 5);"
        )
    route = {"type": "org.apache.kafka.connect.transforms.RegexRouter", "regex": r"(.*part)\d"}
    route = {f"transforms.route.{name}": it for name, it in (route | {"replacement": "$1"}).items()}
    database.capture(schema, 2, transforms="route", **route)
    with following_table(broker, tmp_path, schema, "part", fields=REVIEWS) as follower:
        eventually(lambda: len(held(follower.model)), 2)
    database.run(f"TRUNCATE {schema}.part2; INSERT INTO {schema}.part2 VALUES (3, 3, 'x', 1);")
    with following_table(broker, tmp_path, schema, "part", fields=REVIEWS) as follower:
        eventually(lambda: held(follower.model), {("1", "x"): 5, ("3", "x"): 1})


@pytest.mark.parametrize("key", ["id", "order_id, sku"])
def test_the_lines_of_an_order_may_share_its_key(broker, database, schema, tmp_path, key):
    table, has_id = f"{schema}.sales", key == "id"
    rows = ", ".join(f"({f'{n}, ' * has_id}7, 1, '{sku}', 1)" for n, sku in enumerate("xyz"))
    database.run(
        f"CREATE SCHEMA {schema}; CREATE TABLE {table} ({'id int, ' * has_id} order_id int,"
        f" user_id int, sku varchar(9), quantity int, PRIMARY KEY ({key}));"
        f"{database.whole_rows.format(table)} INSERT INTO {table} VALUES {rows};"
    )
    database.capture(schema, **{"message.key.columns": f"{table}:order_id"})
    with following_table(broker, tmp_path, schema, "sales", **PURCHASES) as follower:
        for statement, expected in (
            ("SELECT 1", [("x", 1), ("y", 1), ("z", 1)]),
            (f"UPDATE {table} SET quantity = 2 WHERE sku = 'x'", [("x", 2), ("y", 1), ("z", 1)]),
            (f"DELETE FROM {table} WHERE sku = 'y'", [("x", 2), ("z", 1)]),
            (f"UPDATE {table} SET quantity = 0 WHERE sku = 'z'", [("x", 2)]),
            (f"UPDATE {table} SET sku = 'w' WHERE sku = 'x'", [("w", 2)]),
            (f"UPDATE {table} SET user_id = NULL", []),
        ):
            database.run(statement)
            eventually(lambda: purchases(follower), expected)


def test_a_long_value_that_an_update_leaves_out_stands(broker, databases, schema, tmp_path):
    database, table = databases.postgres, f"{schema}.products"
    database.run(
        f"CREATE SCHEMA {schema}; CREATE TABLE {table} (id text PRIMARY KEY, price int,"
        " sizes int[], about text, brief text);"
        f"ALTER TABLE {table} ALTER sizes SET STORAGE EXTERNAL, ALTER about SET STORAGE EXTERNAL;"
        f"INSERT INTO {table} SELECT id, 1, ARRAY(SELECT generate_series(1, 900)),"
        " repeat(id || ' ', 510), 'Short' FROM unnest('{tea,spam}'::text[]) id;"
    )
    database.capture(schema)
    mapping = {"fields": {"item": "id", "summary": "about || brief"}}
    mapping["constants"] = {"type": "item"}
    mapping["skip_if"] = "!about || contains(about, 'spam')"
    with following_table(broker, tmp_path, schema, "products", **mapping) as follower:
        eventually(lambda: len(follower.model.recommend()), 1)
        database.run(
            f"UPDATE {table} SET price = 2 WHERE id = 'spam'; UPDATE {table} SET price = 3;"
        )
        eventually(lambda: follower.model.item_details("tea").attributes["price"], 3)
        tea = follower.model.item_details("tea").attributes
        assert (tea["summary"], list(tea["sizes"])) == ("tea " * 510, list(range(1, 901)))
        assert [entry.item for entry in follower.model.recommend()] == ["tea"]


def test_a_decimal_with_no_schema_is_refused_with_its_cure(broker, database, schema, tmp_path):
    database.run(
        f"CREATE SCHEMA {schema};"
        f"CREATE TABLE {schema}.products (id int PRIMARY KEY, price numeric(8, 2));"
        f"CREATE TABLE {schema}.reviews {REVIEW_COLUMNS.replace('_id int', '_id numeric(10)')};"
        f"INSERT INTO {schema}.products VALUES (1, 999);"
        f"INSERT INTO {schema}.reviews VALUES (1, 100000, 'x', 4), (2, 7, 'x', 5);"
    )
    database.capture(schema, **NO_SCHEMAS)
    for table, fields, rows in (("products", {"item": "id"}, 1), ("reviews", REVIEWS, 2)):
        with following_table(broker, tmp_path / table, schema, table, fields=fields) as follower:
            eventually(lambda: follower.status().rejected, rows)
            assert "decimal.handling.mode=double" in follower.model.rejects.kept[0].reason
    cured = REVIEWS | {"user": "decimal(user_id, `0`)"}
    with following_table(broker, tmp_path / "cured", schema, "reviews", fields=cured) as follower:
        eventually(lambda: held(follower.model), {("100000", "x"): 4, ("7", "x"): 5})


def test_the_guides_commands_give_what_it_shows(broker, databases, tmp_path):
    ports = {9092: broker.port, 5433: databases.port, 5434: databases.port + 1, 8000: free_ports(1)}
    follow(blocks_in(GUIDES / "your-stream.md", ports), tmp_path)
