"""The calls that fit the ranking to a model's own events."""

import threading
import time
import weakref
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import msgspec

from ...state.data import KeptDocument
from ...state.reading.workspace import Workspace
from ...state.settings import Settings
from ...state.state import State
from ...stream.events import Fit
from ..answers import Tuning
from ..lists.scoring.fitting import LEAST_CASES, fit
from ..lists.scoring.schedule import is_due, milestone
from ..lists.scoring.weights import stored_weights
from .configured import Configured

_FIT_GAP = 1e-3
_FIT_LOCKS = weakref.WeakKeyDictionary[State, threading.Lock]()


class FitProgress(NamedTuple):
    events: int
    is_due: bool
    reached: dict[str, Any]
    fitted: dict[str, Any] | None
    """Milestones: the stream's, and that of the last fit."""


class SelfTuning(Configured):
    fits_in_background = False
    """Set by a service, which asks for `due_fit` itself so that no query waits."""

    @property
    def ranking(self) -> Mapping[str, Any] | None:
        """The weights in use: those that the user set, or fitted ones. None for the built-in."""
        weights = self.state.read(stored_weights)
        return weights and MappingProxyType(weights)

    @ranking.setter
    def ranking(self, weights: Mapping[str, Any] | None) -> None:
        """None drops the fitted ones too."""
        self.set_params(ranking=weights)
        if weights is None and self.state.read(_last_fit):
            self._store_fit({})

    def tune(self) -> Tuning:
        """Fit the ranking now. The result is kept if it is better on cases that it did not see."""
        with self._fit_lock():
            content = self.state.read_apart(fit, True)
            if "report" not in content:
                raise ValueError(
                    f"too few events to tune on: they must give {LEAST_CASES} cases to fit, "
                    "and as many from other users to test"
                )
            self._store_fit(content)
        return msgspec.convert(content["report"], Tuning)

    def fit_report(self) -> Tuning | None:
        """How the last fit did, beside the built-in weights and simple rules. None before any."""
        report = self.state.read(_last_fit).get("report")
        return report and msgspec.convert(report, Tuning)

    def settings_and_fit(self) -> tuple[Settings, KeptDocument | None]:
        """The two that decide which weights are in use, from one view."""
        return self.state.read(lambda workspace: (workspace.settings, workspace.fit))

    def fit_progress(self) -> FitProgress:
        """Where the stream and the last fit stand, for a service that fits in the background."""
        return self.state.read(_progress)

    def due_fit(self) -> dict[str, Any] | None:
        """If a fit is due, make it and return the content of its `fit` event. Nothing is stored."""
        return self.state.read_apart(_fit_if_due) if self.state.read(is_due) else None

    def fit_if_due(self) -> None:
        """What the first list does that finds a fit due. Other threads' lists wait for it."""
        with self._fit_lock():
            if content := self.due_fit():
                self._store_fit(content)

    def fit_event(self, content: Mapping[str, Any]) -> Fit:
        """Dated so that it replaces the last fit, even one from a clock that ran ahead."""
        last = self.state.read(lambda workspace: workspace.fit)
        return Fit(dict(content), max(time.time(), last.time + _FIT_GAP if last else 0))

    def _fit_lock(self) -> threading.Lock:
        return _FIT_LOCKS.setdefault(self.state, threading.Lock())

    def _store_fit(self, content: Mapping[str, Any]) -> None:
        self.state.apply([self.fit_event(content)])


def _last_fit(workspace: Workspace) -> Mapping[str, Any]:
    return workspace.fit.content if workspace.fit else {}


def _progress(workspace: Workspace) -> FitProgress:
    events = workspace.ratings.count + workspace.interactions.count
    fitted = _last_fit(workspace).get("milestone")
    return FitProgress(events, is_due(workspace), milestone(workspace), fitted)


def _fit_if_due(workspace: Workspace) -> dict[str, Any] | None:
    return fit(workspace, False) if is_due(workspace) else None
