"""The default ranking in one kernel: fetch, sources, features, scoring and rules."""

from ....state.compile.jit import inner, kernel
from ....state.compile.struct import Codes, Floats, Struct
from ....state.reading.profile import Profile
from ....state.reading.workspace import Workspace
from .. import features, sources
from ..fetch.sample import MOST_CANDIDATES, fetch_candidates, fetch_sample
from ..fetch.screening import MOST_FETCHES, best_items, finds_suspect_item
from ..rules.favoured import Favoured
from ..rules.lone_users import lower_items_of_one_user
from ..rules.new_items import NewItems, find_new_items, lift_new_items
from ..rules.odds import squeezed
from ..rules.promoted import add_promoted
from ..rules.repeats import bar_for_repeats, set_readiness
from ..scoring.network import Network, score_rows
from ..scoring.weights import Weights
from .candidates import CONTENT, choose_candidates, clear_candidates
from .feature_table import finish_table, start_table
from .query import Query, nominate
from .scores import clear_scores
from .steps import Step, run, steps_of


class Ranking(Struct):
    """What it finds holds until the workspace's next list."""

    query: Query
    network: Network
    new_items: NewItems
    favoured: Favoured
    score: Floats
    """By row: the network's, squeezed between 0 and 1."""
    listed: int
    listed_item: Codes
    listed_score: Floats
    """The allowed candidates, with their scores after the rules."""

    def __init__(self, workspace: Workspace) -> None:
        self._sources, self._features = steps_of(sources.__name__)(), steps_of(features.__name__)()
        self.query = Query(workspace)
        self.network, self.new_items = Network(), workspace.derived(NewItems)
        self.favoured = workspace.derived(Favoured)
        self.allocate(MOST_CANDIDATES, "score", "listed_item", "listed_score")

    def rank(self, weights: Weights, profile: Profile, repeats: int, session_steps: int) -> None:
        """The reader and the filter must be started. The profile ends with so many inline steps."""
        self.network.use(weights)
        self.query.sample.text.prepare()
        _rank(self, self._sources, self._features, profile, repeats, session_steps)
        self.query.sample.popular.leave_copy()


@kernel
def _rank(
    ranking: Ranking,
    sources: Step,
    features: Step,
    profile: Profile,
    repeats: int,
    session_steps: int,
) -> None:
    query, sample = ranking.query, ranking.query.sample
    screening, screening.count = sample.screening, 0
    for fetches in range(1, MOST_FETCHES + 1):
        fetch_sample(sample, profile)
        set_readiness(query.repeats, sample, repeats)
        bar_for_repeats(query.allowed, sample, profile, repeats, session_steps)
        _find_candidates(ranking, sources)
        chosen = query.candidates
        fetch_candidates(sample, chosen.code[: chosen.rows])
        start_table(query.features, chosen.rows)
        run(features, query)
        finish_table(query.features)
        score_rows(ranking.network, query.features, ranking.score)
        lower_items_of_one_user(query, ranking.score)
        _list_allowed(ranking)
        items, scores = ranking.listed_item, ranking.listed_score[: ranking.listed]
        if fetches == MOST_FETCHES:
            return
        best = best_items(screening, items, scores)
        if not finds_suspect_item(screening, best, sample.own, sample.overlap, sample.items):
            return


@inner
def _find_candidates(ranking: Ranking, sources: Step) -> None:
    query, sample, new = ranking.query, ranking.query.sample, ranking.new_items
    clear_scores(query.scores)
    clear_candidates(query.candidates, query.scores.used)
    find_new_items(new, sample)
    for item in new.item[: new.count]:
        nominate(query, item, CONTENT)
    run(sources, query)
    choose_candidates(query.candidates, query.scores, sample.items, query.repeats, query.allowed)
    add_promoted(ranking.favoured, query)


@inner
def _list_allowed(ranking: Ranking) -> None:
    chosen, listed = ranking.query.candidates, 0
    for row in range(chosen.rows):
        ranking.score[row] = squeezed(ranking.score[row])
    scores = ranking.score[: chosen.rows]
    for row in range(chosen.rows):
        ranking.listed_item[listed], ranking.listed_score[listed] = chosen.code[row], scores[row]
        listed += int(chosen.is_allowed[row])
    ranking.listed = listed
    items, listed_scores = ranking.listed_item[:listed], ranking.listed_score[:listed]
    lift_new_items(ranking.new_items, scores[: chosen.leaders], items, listed_scores)
