"""The layouts of well-known data sets and shops' exports, with made-up rows."""

from datetime import datetime

import pytest

from trustream.stream.events import Interaction, Item, Rating


def at(text):
    return datetime.fromisoformat(f"{text}Z").timestamp()


# A file, what it first asks about, the answer, and its first event.
LAYOUTS = {
    "Retailrocket": (
        "timestamp,visitorid,event,itemid,transactionid\n1433221332117,25,addtocart,35,\n",
        *(None, {}, Interaction("25", "35", "addtocart", 1433221332.117)),
    ),
    "REES46": (
        "event_time,event_type,product_id,category_id,category_code,brand,price,user_id,"
        "user_session\n2019-11-01 00:00:00 UTC,cart,10,2053,tea.green,acme,4.07,52,4d3b-a5\n",
        *(None, {}, Interaction("52", "10", "cart", at("2019-11-01T00:00"))),
    ),
    "Superstore": (
        "Row ID,Order ID,Order Date,Ship Date,Customer ID,Customer Name,Product ID,Product Name,"
        "Sales,Quantity\n1,CA-1,6/13/2016,6/16/2016,CG-1,Ann Lee,FUR-1,Bookcase,261.96,2\n",
        "'Sales' could be the rating",
        {"columns": "rating="},
        Interaction("CG-1", "FUR-1", "purchase", at("2016-06-13T00:00"), count=2),
    ),
    "dunnhumby": (
        "household_key,BASKET_ID,DAY,PRODUCT_ID,QUANTITY,STORE_ID\n1,100,60,10,3,1\n",
        "cannot find the user",
        {"columns": "user=household_key,timestamp=DAY"},
        Interaction("1", "10", "purchase", 60, count=3),
    ),
    "Instacart": (
        "order_id,product_id,add_to_cart_order,reordered\n2,33,1,1\n",
        "cannot find the user",
        {"columns": "session=order_id,rating="},
        Interaction("session:2", "33", "purchase"),
    ),
    "Olist": (
        '"order_id","order_item_id","product_id","seller_id","price"\n"01",1,"42","48",58.90\n',
        "would fit a table of orders",
        {"columns": "session=order_id"},
        Interaction("session:01", "42", "purchase"),
    ),
    "Diginetica": (
        "session_id;user_id;item_id;timeframe;eventdate\n1;NA;81;526309;2016-05-09\n",
        "'timeframe' could be the rating",
        {"columns": "rating="},
        Interaction("session:1", "81", "view", at("2016-05-09T00:00")),
    ),
    "Amazon's reviews": (
        '{"rating": 4.0, "title": "Fine", "images": [], "asin": "A1", "parent_asin": "P1", '
        '"user_id": "u1", "timestamp": 1672531200000, "verified_purchase": true}\n',
        "any of 'asin', 'parent_asin'",
        {"columns": "item=parent_asin"},
        Rating("u1", "P1", 4, 1672531200, verified=True),
    ),
    "Amazon's products": (
        '{"title": "Go", "description": ["Black.", "White."], "price": "19.99", '
        '"images": [{"thumb": "x"}], "categories": ["Games"], "parent_asin": "P1"}\n',
        *(None, {}, Item("P1", "Go", ("Games",), "Black. White.", attributes={"price": 19.99})),
    ),
    "Shopify's products": (
        "Handle,Title,Tags,Option1 Value,Variant SKU,Variant Inventory Qty,Variant Price\n"
        "top,Top,women,S,,1,60\ntop,,,M,,1,55\n",
        None,
        {},
        Item(
            *("top", "Top", ("women",)),
            attributes={
                "Option1 Value": ("S", "M"),
                "Variant Inventory Qty": 2,
                "Variant Price": 55,
            },
        ),
    ),
    "WooCommerce": (
        'ID,Type,SKU,Name,"In stock?",Categories,Tags\n7,simple,,Eggs,1,Farm,\n',
        *(None, {}, Item("7", "Eggs", ("Farm",), attributes={"Type": "simple", "In stock?": 1})),
    ),
    "IMDb": (
        'tconst\tprimaryTitle\tendYear\tgenres\ntt1\t"Tea\t\\N\tCrime,Drama\n',
        "cannot find the user",
        {"columns": "item=tconst,title=primaryTitle"},
        Item("tt1", '"Tea', ("Crime", "Drama")),
    ),
    "Magento": (
        'category,name,sku,price\n"Gear\nFitness, Yoga",Strap,24-WG085,14\n',
        *(None, {}, Item("24-WG085", "Strap", ("Gear", "Fitness, Yoga"), attributes={"price": 14})),
    ),
    "Amazon's listings": (
        "item-name\titem-description\tseller-sku\tprice\nMug\tStoneware\tM-1\t39.95\n",
        *(None, {}, Item("M-1", "Mug", text="Stoneware", attributes={"price": 39.95})),
    ),
    "Amazon's orders": (
        "amazon-order-id\tpurchase-date\tsku\tquantity\titem-price\n"
        "112-1\t2026-04-10T09:15:00Z\tM-1\t2\t42.00\n",
        "cannot find the user|would fit a table of orders",
        {"columns": "session=amazon-order-id"},
        Interaction("session:112-1", "M-1", "purchase", at("2026-04-10T09:15"), count=2),
    ),
    "Goodreads": (
        'Title,ISBN,ISBN13,EAN\nDune,="0441172717","=""0000441172719""",=""\n',
        *(None, {}, Item("0441172717", "Dune", attributes={"ISBN13": "0000441172719"})),
    ),
    "Google Merchant": (
        'id\ttitle\tprice\tgtin\nA\tTV 22"\t159.00 USD\t0012345678905\n',
        *(None, {}, Item("A", 'TV 22"', attributes={"price": 159, "gtin": "0012345678905"})),
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_it_is_read_at_once_or_after_its_question(read, name):
    content, question, answer, expected = LAYOUTS[name]
    if question:
        with pytest.raises(ValueError, match=question):
            read(content)
    source = read(content, **answer)
    assert [*source.ratings, *source.interactions, *source.items] == [expected]


def test_numbered_days_are_not_dropped(read):
    with pytest.raises(ValueError, match="'DAY' could be the time"):
        read(LAYOUTS["dunnhumby"][0], columns="user=household_key", action="purchase")


def test_an_order_whose_product_is_json_in_a_cell(read):
    rows = [
        'a@example.org,"{""sku"":""WS03"",""qty"":""2""}",no',
        'a@example.org,"{""sku"":""WS08"",""qty"":""1""}",yes',
    ]
    content, answer = "\n".join(["email,product,refund", *rows]), {"action": "purchase"}
    with pytest.raises(ValueError, match="'refund' says that some rows were undone"):
        read(content, columns="user=email", **answer)
    source = read(content, columns="user=email", mapping={"skip_if": "refund"}, **answer)
    assert [*source.interactions] == [Interaction("a@example.org", "WS03", "purchase", count=2)]


def test_purchases_by_a_members_number_are_no_catalogue(read):
    with pytest.raises(ValueError, match="'Member_number' would fit a table of orders"):
        read("Member_number,Date,sku,name\n1808,21-07-2015,m,Milk\n")


def test_no_buyer_becomes_an_attribute_of_what_was_sold(read):
    content = "Item Name,Buyer,Price,Ship Name,Ship Zipcode,SKU\nCard,ann7,5,Ann Lee,78701,F1\n"
    assert read(content, columns="user=").items == [Item("F1", "Card", attributes={"Price": 5})]
