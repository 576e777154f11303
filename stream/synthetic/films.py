"""Made-up films for the generator: genres, and titles that suit them."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from ..events import Item

_NOUNS = {
    "Action": "Pursuit Strike Convoy Getaway Ambush Protocol Showdown Fugitive",
    "Adventure": "Voyage Compass Island Expedition Summit Treasure Caravan Lagoon",
    "Animation": "Penguin Teapot Dormouse Balloon Otter Kite Hedgehog Snowman",
    "Comedy": "Wedding Uncle Holiday Roommate Mix-Up Picnic Reunion Landlord",
    "Crime": "Heist Alibi Syndicate Ledger Informant Racket Vault Verdict",
    "Documentary": "Glacier Archive Reef Factory Migration Census Canal Beehive",
    "Drama": "Harvest Promise Letter Inheritance Orchard Farewell Tenant Choir",
    "Fantasy": "Dragon Crown Sorcerer Amulet Kingdom Griffin Spell Labyrinth",
    "Horror": "Cellar Seance Crypt Scarecrow Attic Curse Marsh Phantom",
    "Romance": "Waltz Valentine Courtship Serenade Postcard Kiss Bouquet Rendezvous",
    "Sci-Fi": "Orbit Android Nebula Signal Colony Comet Reactor Starship",
    "Western": "Sheriff Canyon Outlaw Stagecoach Ranch Saloon Prairie Bounty",
}
_ADJECTIVES = (
    "Amber Borrowed Broken Copper Crimson Crooked Distant Endless Forgotten Frozen Gilded Hidden "
    "Hollow Improbable Lonely Marble Midnight Northern Painted Paper Patient Quiet Reluctant "
    "Restless Rusty Seventh Stubborn Sudden Unlikely Velvet Wandering Winter"
)
GENRES = tuple(_NOUNS)


def films(
    genres: NDArray[np.intp], years: NDArray[np.intp], rng: np.random.Generator
) -> list[Item]:
    """An item for each row of two genre numbers. Ids count from 1, and titles are distinct."""
    adjectives = rng.choice(_ADJECTIVES.split(), len(years)).tolist()
    nouns = np.array([words.split() for words in _NOUNS.values()])
    chosen = nouns[genres[:, 0], rng.integers(nouns.shape[1], size=len(years))].tolist()
    uses: Counter[str] = Counter()
    items: list[Item] = []
    for adjective, noun, pair, year in zip(
        adjectives, chosen, genres.tolist(), years.tolist(), strict=True
    ):
        name = f"The {adjective} {noun}"
        uses[name] += 1
        sequel = f" {uses[name]}" if uses[name] > 1 else ""
        tags = tuple(dict.fromkeys(GENRES[genre] for genre in pair))
        items.append(Item(str(len(items) + 1), f"{name}{sequel} ({year})", tags))
    return items
