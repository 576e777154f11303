"""A feature or a source is one more file: here, those of the architecture page."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from trustream.methods.lists.pipeline import scores as table
from trustream.methods.lists.pipeline.feature_table import feature

PAGE = Path(__file__).parents[2] / "docs/reference/architecture.md"
EXAMPLE = re.compile(r"```py\n# methods/lists/(\w+)/(\w+\.py)\n(.*?)```", re.DOTALL)
PROGRAM = """
import sys
from trustream.methods.lists import features, sources
from trustream.methods.lists.pipeline.steps import import_all

for package in sources, features:
    package.__path__.append(f"{sys.argv[1]}/{package.__name__.rpartition('.')[2]}")
    import_all(package.__name__, package.__path__[1:])

from trustream import Recommender

model = Recommender()
for user in range(40):
    model.interact_many([user] * 3, ["a", "b", f"c{user}"], None, [60 * user + k for k in range(3)])
model.apply({"type": "item", "item": "untried"})
model.ranking = {
    "first": {}, "first_bias": [0.0], "second": [[0.0]], "second_bias": [0.0], "last": [0.0],
    "direct": {"rated-share": 0.0, "neighbours": 1.0},
}
assert model.recommend(session=["a"], repeats=False)[0].item == "b"
model.learn_one("critic", "c7", 5, {"timestamp": 0})
model.ranking = model.ranking | {"direct": {"rated-share": 50.0, "last-step": 0.0}}
[first] = model.recommend(session=["a"], n=1, repeats=False, explain=True)
assert (first.item, first.parts[0].name) == ("c7", "rated-share"), first

from trustream.methods.lists.pipeline.scores import SCORES
assert "last-step" in [score.name for score in SCORES if score]
"""


@pytest.mark.slow
def test_the_examples_of_the_architecture_page_work(tmp_path):
    examples = EXAMPLE.findall(PAGE.read_text("utf-8"))
    assert sorted(folder for folder, _, _ in examples) == ["features", "sources"]
    for folder, name, code in examples:
        (tmp_path / folder).mkdir()
        (tmp_path / folder / name).write_text(code)
    subprocess.run([sys.executable, "-c", PROGRAM, tmp_path], check=True)


def test_a_name_is_given_once():
    with pytest.raises(ValueError, match="two features called 'popularity'"):
        feature("popularity", 0, 1)


def test_scores_that_are_added_together_share_a_block(monkeypatch):
    monkeypatch.setattr(table, "SCORES", [table.Score("old", 0)] * 15)
    assert list(table.scores(table.Score("a", 0), table.Score("b", 0))) == [16, 17]
    assert table.Scores().blocks == 2
