"""All that the lists' oracle knows of bursts. It does not model floods of over 4,096 users."""

from tests.oracles.bursts import BurstOracle


class Withheld:
    def __init__(self, world, **settings):
        self._oracles = {
            kind: BurstOracle(world, kind, **settings) for kind in ("ratings", "interactions")
        }
        self._found = {}

    def users(self, kind, item):
        """Those of the item's users, in this kind of event, whom its bursts discredit."""
        if (kind, item) not in self._found:
            groups = self._oracles[kind].withheld(item)
            self._found[kind, item] = {one.user for _, group in groups for one in group}
        return self._found[kind, item]
