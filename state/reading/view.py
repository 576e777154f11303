"""The data as of one whole write, whatever the writer has done since."""

from ...stream.events import Key
from ..compile.jit import brief_kernel
from ..compile.struct import Ints, Struct
from ..data import Data, KeptDocument
from ..items.catalogue import Catalogue
from ..tables.log import Log
from ..tables.pairs import Pairs, follow
from ..tables.vocabulary import Vocabulary


class View(Struct):
    """It shares the writer's columns, and has its own copy of where each list starts and ends.

    The writer keeps one that is current, and each workspace is another that follows that one.
    """

    ratings: Pairs
    interactions: Pairs
    trust: Pairs
    catalogue: Catalogue
    user_hash: Ints
    item_hash: Ints
    version: int
    """Grows whenever the view may have changed."""

    def __init__(self, generation: int) -> None:
        self.generation, self.layout = generation, -1
        self.all_pairs = Pairs(Log()), Pairs(Log()), Pairs(Log())
        self.ratings, self.interactions, self.trust = self.all_pairs
        self.users, self.items, self.actions = Vocabulary(), Vocabulary(), Vocabulary()
        self.catalogue = Catalogue()
        self.documents: dict[Key, KeptDocument] = {}
        self.segments: dict[int, str] = {}
        self.room = (0, 0)
        """The length of the arrays indexed by user and by item."""

    @property
    def fit(self) -> KeptDocument | None:
        """The ranking's fitted weights and report. It is a new object after each change."""
        return self.documents.get(("fit",))

    def follow(self, source: "View | Data") -> None:
        """Catch up with a source that stands still meanwhile. O(the changes), or O(ids)."""
        self.users.share(source.users)
        self.items.share(source.items)
        self.actions.share(source.actions)
        self.documents, self.segments = source.documents, source.segments
        if self.catalogue is not source.catalogue:
            self.catalogue = source.catalogue
        if self.layout != source.layout:
            self._share_pairs(source)
            self.user_hash, self.item_hash = source.user_hash, source.item_hash
            self.room, self.layout = source.room, source.layout
        _follow_pairs(self, source)

    def _share_pairs(self, source: "View | Data") -> None:
        theirs = source.ratings, source.interactions, source.trust
        for pairs, other in zip(self.all_pairs, theirs, strict=True):
            pairs.share(other)

    def let_go(self) -> None:
        """Drop the writer's columns until the next `follow`, so that replaced ones are freed."""
        self.layout = -1
        for pairs in self.all_pairs:
            pairs.let_go()


@brief_kernel
def _follow_pairs(view: View, source: View | Data) -> None:
    """Writes the view's counts, and its headers of the lists that have changed."""
    follow(view.ratings, source.ratings)
    follow(view.interactions, source.interactions)
    follow(view.trust, source.trust)
    view.version += 1
