"""`python timed_lists.py SITE`: print the median seconds of a write and a list, on a pickled site.

It runs under the last release too, so it uses only public calls.
"""

import pickle
import statistics
import sys
import time
from pathlib import Path

from trustream import Recommender

WARMING = 500


def main() -> None:
    site, model, times = pickle.loads(Path(sys.argv[1]).read_bytes()), Recommender(), []
    model.apply(site["items"])
    model.interact_many(*site["learned"])
    if has_shelf := "shelf" in site:
        model.apply(site["shelf"])
    for (user, item, action, moment), asker in zip(site["arriving"], site["askers"], strict=True):
        started = time.perf_counter()
        model.interact_one(user, item, action, {"timestamp": moment})
        model.shelf("home", user=asker) if has_shelf else model.recommend(asker)
        times.append(time.perf_counter() - started)
    print(statistics.median(times[WARMING:]))


if __name__ == "__main__":
    main()
