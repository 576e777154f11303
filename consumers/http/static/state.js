// The page's one state. Everything is drawn from it, and `update` is the only way to change it.

export const state = {
  /** What is looked at, as in the address: view, user, item, method, q, where, window, segment and shelf. */
  address: null,
  /** Whether the controls that write as the user are shown. No address can turn it on. */
  isActing: false,
  /** Which of the user's lists a narrow screen shows. */
  tab: "recommended",
  /** By list: the question that is paged through, and the offset reached. */
  pages: {},
  /** The list that the pointer or the keyboard is on, with the rows that it had then. */
  held: null,
  /** The comparison asks every method, so only while it is on the screen. */
  isComparisonInView: false,
  /** The filter's form, and the attribute chosen in it. */
  isFilterOpen: false,
  filterField: null,
  /** The burst whose accounts are shown. */
  inspected: null,
  /** The name of the step that waits to be confirmed. */
  confirming: null,
  /** The shelves' drafts by name, the variant that is shown, and the kind of rule that the form adds. */
  drafts: new Map(),
  variant: null,
  newRule: "where",

  /** The service's last status and activity, and why the last check failed. */
  status: null,
  samples: [],
  trouble: null,
  /** "missing" or "wrong" while the API key is asked for. */
  keyFault: null,

  /** By question: `value` or `error`, and the `version` that was asked for. */
  answers: new Map(),
  /** Counts refreshes. An answer from an earlier edition shows until its successor has come. */
  edition: 0,
  /** The service's count of events at the last refresh. */
  eventsSeen: 0,

  /** The writes made on this page, oldest first, each with what became of it. */
  writes: [],
};

let draw = null;
let isDue = false;

export function drawWith(drawing) {
  draw = drawing;
}

export function update(changes) {
  Object.assign(state, changes);
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    draw();
  });
}
