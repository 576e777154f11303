// The service's terms in plain words. A name that is not here is shown as it is.

const TRUST_LEVELS = {
  tbcf: "their record on this item",
  itbcf: "their record on similar items",
  profile: "their record on all items",
};
const TRUST_MODES = {
  ft: "Similar users, filtered by",
  wt: "Similar users, weighted by",
  cb: "Similar users, filtered and weighted by",
};

export const METHODS = {
  // The address may name any method, such as "constructor".
  __proto__: null,
  "itbcf-plus": "Blends trusted similar users, similar items and the user's habits",
  "itbcf-plus-no-trust": "The same blend, with everyone trusted alike",
  ...Object.fromEntries(Object.entries(TRUST_LEVELS).flatMap(([level, record]) =>
    Object.entries(TRUST_MODES).map(([mode, use]) => [`${level}-${mode}`, `${use} ${record}`]))),
  "user-cf": "Similar users, with no regard to trust",
  "item-cf": "The user's own ratings of similar items",
  popular: "What everyone chooses; the same for every user",
  content: "Items whose tags, title and text are alike",
  "web-of-trust": "The people whom this user says they trust, and theirs",
  "inferred-trust": "Similar users, and the users similar to those",
  "local-trust": "Users who predict this one well, and theirs",
  "global-trust": "Users who predict everyone well",
};

/** The parts of a predicted rating, and what a prediction falls back on. */
export const PARTS = {
  "global-mean": "The average of all ratings",
  "user-mean": "This user's average rating",
  "item-mean": "This item's average rating",
  "scale-middle": "The middle of the scale",
  "user-and-item-means": "This user's and this item's averages",
  "user-bias": "How generously this user rates",
  "item-bias": "How well this item is rated",
  "user-neighbours": "What similar users gave it",
  "item-neighbours": "What this user gave similar items",
  "recent-ratings": "What this user has given lately",
  "trust-circle": "What the people they trust gave it",
  "trusted-users": "What trusted users gave it",
  "like-items": "Items with like tags and title",
  skew: "Less room near the ends of the scale",
  taste: "How akin it is to this user's few favourites",
  "usual-values": "A pull to the values this user gives",
  "clipped-to-scale": "Cut off to stay within the scale",
};

/** What moves an item up or down a list. */
export const FEATURES = {
  next: "Others chose it right after this user's latest item",
  "soon-after": "Others chose it soon after the latest item",
  "soon-before": "Others chose it soon before the latest item",
  "after-in-context": "It follows the latest items taken together",
  "after-recent": "Others chose it after this user's recent items",
  "before-recent": "Others chose it before this user's recent items",
  neighbours: "How much similar users chose it",
  "closest-neighbours": "How much the most similar users chose it",
  regression: "How well this user's items predict it",
  "same-era": "Similar users chose it at about this time",
  "follows-latest": "Similar users went on to it from the latest item",
  "follows-several": "Similar users went on to it from several items",
  "same-sitting": "Similar users chose it in one sitting with these items",
  "neighbour-count": "How many similar users chose it",
  "search-score": "How strongly the first search found it",
  "holders-alike": "How like this user its audience is",
  "shared-holders": "The audience it shares with this user's items",
  coherence: "The audience it shares with the other candidates",
  popularity: "How popular it is",
  "popularity-over-profile": "Its popularity beside this user's items",
  "popularity-over-last": "Its popularity beside the latest item",
  "short-trend": "How fast it is gaining users just now",
  "long-trend": "How fast it has been gaining users",
  idleness: "How long since anyone chose it",
  "mean-rating": "How well it is rated",
  own: "Whether this user has had it before",
  "own-count": "How often this user has had it",
  "own-strength": "How much this user did with it",
  "own-is-last": "Whether it is this user's latest item",
  "own-last-age": "How long since this user last had it",
  "own-first-age": "How long since this user first had it",
  "own-lately": "How much this user has had it lately",
  "own-habit": "How far it is a habit of this user's",
  "others-return": "How often others come back to it",
  "seldom-repeated": "People here seldom come back to an item",
  "described-alike": "Its tags and title are like this user's items",
  "like-a-dislike": "It is like something this user disliked",
};
