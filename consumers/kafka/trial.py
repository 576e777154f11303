"""Judging by a topic's first records whether the scale and the mapping fit it."""

import msgspec
from msgspec.structs import replace

from ...stream.kafka.settings import Topic
from ...stream.values import Scale
from .bookmark import Trial
from .messages import Run

TRIAL_RECORDS = 1_000
# One stray record in a new topic should not keep the service from taking its first posts.
UNREADY_FROM_RECORDS = 5


def new_trial(topic: Topic, scale: Scale, has_registry: bool) -> Trial:
    terms = msgspec.json.encode([topic.mapping, scale, has_registry], order="sorted")
    return Trial(terms=terms.decode())


def after(trial: Trial, run: Run) -> Trial:
    """Records that were passed over do not count."""
    counted = min(run.records - run.passed_over, TRIAL_RECORDS - trial.records)
    rejected = sum(record.row < counted + run.passed_over for record in run.bad)
    return replace(trial, records=trial.records + counted, rejected=trial.rejected + rejected)


def has_failed(trial: Trial) -> bool:
    return trial.rejected > TRIAL_RECORDS / 2


def is_over(trial: Trial) -> bool:
    return trial.records >= TRIAL_RECORDS


def has_only_rejects(trial: Trial) -> bool:
    return trial.rejected >= max(trial.records, UNREADY_FROM_RECORDS)


def deserves_another(trial: Trial | None, another: Trial) -> bool:
    """Its early rejects may be good records, on terms that have changed since."""
    return bool(trial and trial.rejected and trial.terms not in ("", another.terms))
