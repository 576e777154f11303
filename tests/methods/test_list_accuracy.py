"""Top-10 lists on public data, with each user's last fifth held out."""

import pytest

from trustream.consumers.evaluation.contenders import Arena
from trustream.consumers.evaluation.dataset import Dataset
from trustream.consumers.evaluation.lists import top_n
from trustream.methods.names import DEFAULT_METHOD
from trustream.stream.sources import read_source


@pytest.mark.parametrize(
    ("name", "columns", "default", "popular"),
    [
        ("ml-100k", None, 0.2249, 0.0979),
        ("ml-latest-small", None, 0.1671, 0.0615),
        ("filmtrust", None, 0.5216, 0.4767),
        ("ciaodvd", "user,item,-,-,rating,timestamp", 0.0583, 0.0170),
    ],
)
def test_ndcg_stays_as_measured(data, name, columns, default, popular):
    arena = Arena(Dataset.of(read_source(data / name, columns=columns)))
    scores = top_n(arena, [DEFAULT_METHOD, "popular"], 10).scores
    assert [one.ndcg for one in scores] == pytest.approx([default, popular], abs=0.002)
