"""`Recommender` without River, whose import is a fifth of a short command's time."""

from collections.abc import Callable

from .answers import Tuning
from .calls.inspecting import Inspecting
from .calls.learning import Learning
from .calls.predicting import Predicting
from .calls.recommending import Recommending
from .calls.storing import Storing
from .lists import recommendations
from .method import method_named
from .tuning import tune
from .warm_up import exercise


class Model(Learning, Predicting, Recommending, Inspecting, Storing):
    def tune(self) -> Tuning:
        """Refit the ranking on the earlier events; keep the result if it is better on the later."""
        return tune(self)

    def warm_up(
        self,
        every_method: bool = True,
        report: Callable[[str], None] = lambda step: None,
        with_lists: bool = True,
    ) -> None:
        """Compile or load the kernels, so that no query waits. `report` is told of each step.

        Without `every_method` it waits only for those of its own method and lists, and without
        `with_lists` too, only for those that learn batches and predict.
        """
        exercise(self.clone({"cache_mb": 1}), every_method, with_lists, report)
        self.state.read(method_named, None)
        if with_lists:
            self.state.read(recommendations.build_indexes)
