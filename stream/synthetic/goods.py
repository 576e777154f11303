"""Made-up goods for the generated shop: departments, brands, and titles that suit them."""

from collections import Counter

import numpy as np

from ..events import Item

_NOUNS = {
    "Kitchen": "Kettle Skillet Whisk Teapot Ladle Colander",
    "Garden": "Trowel Planter Hammock Lantern Hose Birdbath",
    "Outdoors": "Tent Rucksack Compass Flask Stove Poncho",
    "Office": "Notebook Stapler Lamp Binder Pencil Organiser",
    "Toys": "Puzzle Kite Robot Yo-Yo Marbles Puppet",
    "Clothing": "Scarf Cardigan Raincoat Beanie Socks Gloves",
    "Music": "Ukulele Metronome Harmonica Tambourine Recorder Capo",
    "Pets": "Collar Basket Feeder Brush Leash Perch",
}
_STYLES = "Classic Compact Deluxe Everyday Folding Handmade Light Modern Rustic Sturdy"
_BRANDS = "Aldervane Brimwick Corvello Dunmarrow Elthorpe Fennimoor Glenquist Harrowyn"
USUAL_PRICE = 20.0
IN_STOCK_SHARE = 0.9


def goods(count: int, per_range: int, rng: np.random.Generator) -> list[Item]:
    """Ids count from 1. Each run of `per_range` is one kind of thing, by several brands."""
    kinds = [(department, noun) for department, nouns in _NOUNS.items() for noun in nouns.split()]
    kinds = [kinds[at] for at in rng.permutation(len(kinds))]
    styles, brands = (rng.choice(words.split(), count).tolist() for words in (_STYLES, _BRANDS))
    prices = np.ceil(USUAL_PRICE * rng.lognormal(0, 0.7, count)) - 0.01
    in_stock = rng.random(count) < IN_STOCK_SHARE
    uses: Counter[str] = Counter()
    items: list[Item] = []
    for at, (style, brand) in enumerate(zip(styles, brands, strict=True)):
        department, noun = kinds[at // per_range % len(kinds)]
        name = f"{brand} {style} {noun}"
        uses[name] += 1
        model = f" {uses[name]}" if uses[name] > 1 else ""
        attributes = {
            "price": round(float(prices[at]), 2),
            "brand": brand,
            "in_stock": bool(in_stock[at]),
        }
        items.append(Item(str(at + 1), name + model, (department, noun), attributes=attributes))
    return items
