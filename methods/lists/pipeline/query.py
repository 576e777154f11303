"""One list in the making. Sources and features get this, and never the state."""

from ....state.compile.jit import inlined, inner
from ....state.compile.struct import Singles, Struct
from ....state.reading.workspace import Workspace
from ..fetch.local_ids import local_id
from ..fetch.sample import Sample
from ..rules.filters import Filter, is_allowed
from ..rules.repeats import Repeats, readiness_of
from .candidates import Candidates, add_nominee, note_origin
from .feature_table import FeatureTable, values_of_feature
from .scores import Scores


class Query(Struct):
    sample: Sample
    allowed: Filter
    repeats: Repeats
    scores: Scores
    candidates: Candidates
    features: FeatureTable

    def __init__(self, workspace: Workspace) -> None:
        self.sample, self.allowed = workspace.derived(Sample), workspace.derived(Filter)
        self.repeats, self.scores, self.candidates = Repeats(), Scores(), Candidates()
        self.features = FeatureTable()


@inner
def nominate(query: Query, code: int, origin: int) -> bool:
    """Have this item scored, whatever its search score. False if it may not be listed."""
    item = int(query.sample.items.local[code])
    if not is_allowed(query.allowed, code) or (item and not readiness_of(query.repeats, item)):
        return False
    add_nominee(query.candidates, code, origin)
    return True


@inner
def add_bonus(query: Query, code: int, origin: int, bonus: float) -> None:
    """Add to the item's search score. It must not depend on the filter."""
    item = local_id(query.sample.items, code)
    query.scores.bonus[item] += bonus
    note_origin(query.candidates, item, origin)


@inlined
def column(query: Query, feature: int) -> Singles:
    """The feature's values by row, to be written."""
    return values_of_feature(query.features, feature)
