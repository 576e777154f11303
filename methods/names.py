"""The names of the methods and their fallbacks; light enough for `--help`."""

TRUST_LEVELS = ("tbcf", "itbcf", "profile")
TRUST_MODES = ("ft", "wt", "cb")
TRUST_METHODS = tuple(f"{level}-{mode}" for level in TRUST_LEVELS for mode in TRUST_MODES)
PAPER_METHODS = (*TRUST_METHODS, "user-cf", "item-cf")
PROPAGATED_METHODS = ("web-of-trust", "inferred-trust", "local-trust")
SOCIAL_METHODS = (*PROPAGATED_METHODS, "global-trust")

# Where each method's class is, as "module.Class" in this folder.
METHOD_CLASSES = {
    **dict.fromkeys(("itbcf-plus", "itbcf-plus-no-trust"), "blend.method.Blend"),
    **dict.fromkeys(PAPER_METHODS, "paper.neighbourhood.Neighbourhood"),
    "popular": "lists.popular.Popular",
    "content": "content.method.Content",
    **dict.fromkeys(PROPAGATED_METHODS, "social.method.Propagated"),
    "global-trust": "social.method.GlobalTrust",
}
METHODS = tuple(METHOD_CLASSES)
DEFAULT_METHOD = "itbcf-plus"

# Kernels report a fallback by its place here.
FALLBACKS = (
    None,
    "user-mean",
    "item-mean",
    "global-mean",
    "scale-middle",
    "user-and-item-means",
    "trust-circle",
    "like-items",
)
NO_FALLBACK, USER_MEAN, ITEM_MEAN, GLOBAL_MEAN, SCALE_MIDDLE = range(5)
BOTH_MEANS, TRUST_CIRCLE, LIKE_ITEMS = range(5, 8)
