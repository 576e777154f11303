"""The way of an event into the tables. `State.apply` takes these steps, under the writer's lock.

1. `changes` turns events into one array of numbers, and `recording` leads it through 2 and 3.
2. `time_rule` judges each change, against the markers and entries that `precedence` looks up.
3. `effects` writes it in the logs and markers. What else it changes has a file of its own:
   `descriptions`, `extra_columns`, `table_rows`, and `merging` with `ownership`.
4. `sealing` shows the write to queries, once `lister` and `list_updates` have brought the lists up
   to the logs and `erasure` has found what nothing mentions any more.
5. `compaction` reclaims space, if enough is wasted.

Nothing is on disk until `storage/store.py` commits it.
"""
