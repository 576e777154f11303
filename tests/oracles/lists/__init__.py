"""Lists, computed from scratch in the plainest way. It imports nothing of the product.

`site.py` holds the events and `reader.py` is one query's view of them, without the bursts that
`withheld.py` finds. The default list then goes through `profile.py`, `sample.py`, `sources.py`,
`features.py` and `default_list.py`. `similar.py` and `popular.py` have the other lists.
"""
