import pytest

from trustream.methods.actions import strength_of
from trustream.stream.actions import SPELLINGS, usual_name


@pytest.mark.parametrize(
    ("usual", "spellings"),
    [
        ("cart", ["Add To Cart", "add-to-cart", "carts", "AddToCart", "Product Added"]),
        ("purchase", ["orders", "purchased", "Order Completed", "BUY", "Ordered Product"]),
        ("like", ["fav", "Liked", "likes", "favourited"]),
        ("view", ["view_item", "Product Viewed", "pageviews", "ViewContent", "productview"]),
        ("click", ["clicks", "select_item"]),
        ("remove_from_cart", ["Remove From Cart", "Product Removed", "removefromcart"]),
        ("return", ["returned", "Returns"]),
        (None, ["Order Updated", "Checkout Started", "view_cart", "product", "", "4", "hover"]),
    ],
)
def test_a_spelling_has_the_strength_of_its_usual_name(usual, spellings):
    for spelling in spellings:
        assert usual_name(spelling) == usual, spelling
        assert strength_of(spelling.casefold(), None) == strength_of(usual or "view", None)


def test_no_two_usual_names_share_a_spelling():
    for usual, others in SPELLINGS.items():
        assert {usual_name(name) for name in (usual, *others.split(", ")) if name} == {usual}


def test_a_setting_reaches_every_spelling_that_it_does_not_name_itself():
    setting = {"purchase": 9, "buy": 2}
    assert [strength_of(name, setting) for name in ("orders", "buy")] == [9, 2]
