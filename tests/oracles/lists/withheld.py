"""All that the lists' oracle knows of trust. It does not model floods of over 2,048 users."""

from tests.oracles.bursts import BurstOracle
from tests.oracles.crowds import CrowdOracle


class Withheld:
    def __init__(self, world, **settings):
        self._oracles = {
            kind: BurstOracle(world, kind, **settings) for kind in ("ratings", "interactions")
        }
        self.crowds, self._found = CrowdOracle(world), {}

    def users(self, kind, item):
        """Those of the item's users, in this kind of event, who are withheld whoever asks."""
        if (kind, item) not in self._found:
            oracle = self._oracles[kind]
            gone = set(oracle.holders[item]) - set(oracle.kept(item))
            self._found[kind, item] = {one.user for one in gone}
        return self._found[kind, item]

    def shared(self, kind, item):
        return {one.user for one in self._oracles[kind].shared(item)}

    def is_notable(self, kind, item):
        oracle, count = self._oracles[kind], len(self.users(kind, item))
        return count >= max(2, len(oracle.holders[item]) / 8) or (count and oracle.bursts(item))
