"""From real PostgreSQL, through Debezium and a real broker, to a served shelf."""

import random
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from tests.conftest import unavailable
from tests.support.broker import free_ports
from tests.support.database import Database
from tests.support.examples import GUIDES, blocks_in, follow
from tests.support.serving import Served, until

pytestmark = pytest.mark.slow

USERS, ITEMS = range(1, 13), [f"p{number}" for number in range(15)]
CHEAP = {"in_stock": True, "price": {"$lt": 50}}
TABLES = """
CREATE SCHEMA site;
CREATE TABLE site.products (id text PRIMARY KEY, name text, price numeric(8, 2), in_stock boolean);
CREATE TABLE site.reviews (
    id serial PRIMARY KEY, user_id int NOT NULL, product_id text NOT NULL,
    stars numeric(2, 1) NOT NULL, created_at timestamp NOT NULL, UNIQUE (user_id, product_id)
);
"""
CONFIG = """
[topics."db.site.reviews"]
fields = { user = "user_id", item = "product_id", rating = "stars", timestamp = "created_at" }
[topics."db.site.products"]
fields = { item = "id", title = "name" }
"""
RELOAD = """
BEGIN;
CREATE TEMP TABLE kept AS SELECT * FROM site.reviews WHERE id % 4 > 0;
CREATE TEMP TABLE stocked AS SELECT * FROM site.products WHERE in_stock;
TRUNCATE site.reviews, site.products;
INSERT INTO site.reviews SELECT * FROM kept;
INSERT INTO site.products SELECT * FROM stocked;
COMMIT;
"""


@pytest.fixture(scope="module")
def database(broker, tmp_path_factory):
    if not shutil.which("initdb") and not any(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        unavailable("there is no PostgreSQL server")
    with Database(tmp_path_factory.mktemp("database"), broker) as running:
        yield running


def edits(source, count):
    """Statements on both tables, whose replica identity is the default. Reviews have old dates."""
    for _ in range(count):
        user, (item, other) = source.choice(USERS), source.sample(ITEMS, 2)
        review = f"user_id = {user} AND product_id = '{item}'"
        stars, price = source.randint(2, 10) / 2, source.randint(100, 9_999) / 100
        write = (
            f"INSERT INTO site.reviews VALUES (DEFAULT, {user}, '{item}', {stars}, "
            f"'{source.randint(2020, 2024)}-01-01') "
            f"ON CONFLICT (user_id, product_id) DO UPDATE SET stars = {stars};"
        )
        move = (
            f"DELETE FROM site.reviews WHERE user_id = {user} AND product_id = '{other}';"
            f"UPDATE site.reviews SET product_id = '{other}' WHERE {review};"
        )
        stock = (
            f"INSERT INTO site.products VALUES ('{item}', 'Product {price}', {price}, "
            f"{source.random() < 0.7}) ON CONFLICT (id) DO UPDATE "
            "SET name = excluded.name, price = excluded.price, in_stock = excluded.in_stock;"
        )
        removals = [
            f"DELETE FROM site.reviews WHERE {review};",
            f"DELETE FROM site.products WHERE id = '{item}';",
            f"UPDATE site.reviews SET id = DEFAULT WHERE {review};",
        ]
        yield source.choice([write, write, write, move, stock, stock, stock, *removals])


def in_tables(database):
    ratings = {(r["user_id"], r["product_id"]): r["stars"] for r in database.rows("site.reviews")}
    products = {row.pop("id"): row for row in database.rows("site.products")}
    cheap = {item for item, row in products.items() if row["in_stock"] and row["price"] < 50}
    shelves = {user: {item for item in cheap if (user, item) not in ratings} for user in USERS}
    return ratings, products, shelves


def in_service(served):
    ratings = {
        (user, past["item"]): past["rating"]
        for user in USERS
        for past in served.get("/v1/history", user=user, n=100)["items"]
    }
    items = {item: served.client.get("/v1/item", params={"item": item}).json() for item in ITEMS}
    products = {
        item: {"name": about["title"]} | about["attributes"]
        for item, about in items.items()
        if about.get("title")
    }
    shelves = {}
    for user in USERS:
        query = {"user": str(user), "n": len(ITEMS), "where": CHEAP}
        listed = served.client.post("/v1/recommend", json=query).raise_for_status().json()
        shelves[user] = {entry["item"] for entry in listed["items"]}
    return ratings, products, shelves


def assert_catches_up(served, database):
    expected = in_tables(database)
    assert len(expected[0]) > 10
    assert any(expected[2].values())
    with suppress(AssertionError):
        until(lambda: in_service(served) == expected, patience=90)
    assert in_service(served) == expected


def test_the_state_and_its_filtered_lists_equal_the_tables(broker, database, tmp_path):
    source, config = random.Random(1), tmp_path / "trustream.toml"
    config.write_text(f'kafka = "{broker.address}"\n{CONFIG}')
    database.run(TABLES + "".join(edits(source, 200)))
    database.capture("site", partitions=3)
    with Served(tmp_path / "model", "--config", config) as served:
        assert_catches_up(served, database)
        database.run("".join(edits(source, 300)))
        assert_catches_up(served, database)
        before = served.get("/v1/status")["events"]
        database.run("".join(edits(source, 3_000)))
        until(lambda: served.get("/v1/status")["events"] > before)
        served.kill()
    database.run("".join(edits(source, 200)) + RELOAD + "".join(edits(source, 30)))
    for folder in ("model", "new replica"):
        with Served(tmp_path / folder, "--config", config) as served:
            assert_catches_up(served, database)
            assert served.get("/v1/status")["rejected"] == 0


def test_the_guides_commands_give_what_it_shows(broker, database, tmp_path):
    ports = {9092: broker.port, 5433: database.port, 5434: database.port + 1, 8000: free_ports(1)}
    follow(blocks_in(GUIDES / "your-stream.md", ports), tmp_path)
