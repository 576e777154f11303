"""What the names in a report mean, in a line each."""

from ...methods.names import DEFAULT_METHOD, SOCIAL_METHODS, TRUST_METHODS

MEASURES = {
    "MAE": "the mean size of an error, in points of the scale; lower is better",
    "RMSE": "the root of the mean squared error, which counts large errors more; lower is better",
    "Coverage": "the share of predictions that rest on more than a mean",
    "nDCG": "how near the top the right items stand, from 0 for none listed to 1 for all first",
    "Recall": "the share of a user's right items that are listed",
    "Hit rate": "the share of lists that hold a right item",
    "MRR": "the mean of 1 over the right item's place, or of 0 where it is not listed",
    "Catalogue coverage": "the share of the learned items that are in any list",
}

METHODS = {
    DEFAULT_METHOD: "trustream's default method",
    "itbcf-plus-no-trust": "the default method without its defence against fake accounts",
    **dict.fromkeys(TRUST_METHODS, "like-minded users, trusted as far as they were right before"),
    "user-cf": "the ratings of like-minded users",
    "item-cf": "the user's own ratings of items that are rated alike",
    "content": "the user's own ratings of items that are described alike",
    **dict.fromkeys(SOCIAL_METHODS, "the ratings of users who are stated to be trusted"),
    "biases": "the mean rating, moved by the item's and the user's usual distance from it",
    "river-baseline": "the River library's Baseline, which learns items' and users' biases",
    "river-biased-mf": "the River library's matrix factorisation with biases",
    "als": "the implicit library's matrix factorisation, by alternating least squares",
    "popular": "the most widely chosen items, for everybody; as a rating, the item's damped mean",
    "recent-popular": "the items with the most users lately, at a half-life chosen in training",
    "own-frequent": "the user's own items, the most frequent first",
    "own-decayed": "the user's own items by frequency and recency, mixed with everybody's",
    "item-knn": "the items that share the most users with the user's own",
}
