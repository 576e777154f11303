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
  "usual-values": "A pull to the values this user gives",
  "clipped-to-scale": "Cut off to stay within the scale",
};

/** What moves an item up or down a list. */
export const FEATURES = {};
