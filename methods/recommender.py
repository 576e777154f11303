"""The public model. Its calls are in `calls/`."""

from collections.abc import Callable, Iterator
from typing import Any, Self

from river.reco.base import Ranker

from .calls.inspecting import Inspecting
from .calls.learning import Learning
from .calls.predicting import Predicting
from .calls.recommending import Recommending
from .calls.storing import Storing
from .lists import recommendations
from .method import method_named
from .warm_up import exercise


class Recommender(Learning, Predicting, Recommending, Inspecting, Storing, Ranker):
    """A recommender whose every answer is exact for the current events. It is thread-safe.

    Bad input raises `ValueError` and changes nothing.

    Parameters
    ----------
    scale
        The lowest and the highest rating.
    method
        The method of queries that name none.
    epsilon
        How close two deviations must be to count as correct; by default 0.45 of the scale.
    item_threshold
        The least similarity of the items that ITBCF pools trust over.
    trust_threshold
        Filtering keeps the producers with more trust than this.
    min_overlap
        Fewer shared ratings than this give a similarity of 0.
    cache_mb
        Memory for rows of co-rating sums. It changes speed, never an answer.
    similarity
        "pearson" or "cosine", for `user-cf` and `item-cf`.
    horizon
        How many steps trust is propagated.
    paths
        How `inferred-trust` joins paths: "compose" or "most-confident".
    actions
        The strength of each action in lists, beside the defaults. A negative one pushes away.
    keep_days
        Interactions this much older than the newest are dropped. By default all are kept.
    seed
        For `sample_users`. No prediction or list is random.
    ranking
        Weights for the default ranking, which no fit then replaces. Reading it gives those in use,
        or None for the built-in ones.
    auto_tune
        Whether the ranking fits itself to the events when a fit is due.
    goal
        The action, such as "purchase", that fits aim at. By default all, each by its strength.

    Examples
    --------
    >>> model = Recommender(scale=(1, 5), method="itbcf-cb")
    >>> model.learn_many(["ann"] * 2 + ["bob"] * 3, ["x", "y", "x", "y", "z"], [4, 2, 5, 2, 5])
    >>> model.learn_one("cat", "z", 4)
    >>> model.predict_one("ann", "z")
    4.0

    References
    ----------
    [^1]: Chang, Hsiao and Lu. Item-level trust-based collaborative filtering for recommender
        systems.
    """

    def warm_up(
        self,
        every_method: bool = True,
        report: Callable[[str], None] = lambda step: None,
        with_lists: bool = True,
    ) -> None:
        """Compile or load the kernels, so that no query waits. `report` is told of each step.

        Without `every_method` it waits only for those of its own method and lists, and not for a
        fit's. Without `with_lists` too, only for those that learn batches and predict.
        """
        exercise(self.get_params(), every_method, with_lists, report)
        self.state.read(method_named, None)
        if with_lists:
            self.state.read(recommendations.build_indexes)

    # What River and scikit-learn ask of an estimator.

    def _get_params(self) -> dict[str, Any]:
        return self.get_params()

    def __sklearn_clone__(self) -> Self:
        return self.clone()

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"scale": (0, 5)}
