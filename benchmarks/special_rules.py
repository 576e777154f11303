"""Simple rules for single benchmarks, beside those that `trustream evaluate` has."""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from trustream.consumers.evaluation.dataset import distinct_pairs
from trustream.consumers.evaluation.simple_rules import ItemKnn, Popular
from trustream.consumers.evaluation.trials import Question, Trial
from trustream.stream.table import Floats

from .interaction_trials import WEEK


class WeekBestSellers(Popular):
    """Items by their users in the last week of training."""

    def __init__(self, trial: Trial) -> None:
        super().__init__(trial)
        week = trial.train[trial.train.timestamps > trial.train.timestamps.max() - WEEK]
        items = distinct_pairs(week) % len(self.names)
        self.users = np.bincount(items, minlength=len(self.names))


class TfIdf(Popular):
    """The sum of an item's cosines with the user's items, by the words of their text."""

    def __init__(self, trial: Trial) -> None:
        super().__init__(trial)
        texts = {item.item: item.text or "" for item in trial.items}
        vectorizer = TfidfVectorizer(analyzer=str.split, sublinear_tf=True)
        self._by_item = vectorizer.fit_transform(texts.get(name, "") for name in self.names)
        self._by_word = self._by_item.T.tocsr()

    def ranked(self, question: Question, n: int) -> list[str]:
        return self.best(self.scores(question), n)

    def scores(self, question: Question) -> Floats:
        words = self._by_item[self.codes_of(question.history)]
        scores: Floats = words.data @ self._by_word[words.indices]
        return scores


class ItemKnnAndTfIdf(Popular):
    """The sum of the two, each over its highest score for an item that may be listed."""

    def __init__(self, trial: Trial) -> None:
        super().__init__(trial)
        self._parts = ItemKnn(trial), TfIdf(trial)

    def ranked(self, question: Question, n: int) -> list[str]:
        scores = np.array([part.scores(question) for part in self._parts])
        scores[:, self.codes_of(self.trial.barred(question))] = 0
        highest = scores.max(axis=1, keepdims=True)
        return self.best((scores / np.where(highest > 0, highest, 1)).sum(axis=0), n)


SPECIAL_RULES: dict[str, type[Popular]] = {
    "week-best-sellers": WeekBestSellers,
    "tf-idf": TfIdf,
    "item-knn-tf-idf": ItemKnnAndTfIdf,
}
