"""`trustream tune`, and sessions and explanations through every target."""

import json

import pytest

from tests.methods.test_tuning import RELEASED_WEIGHTS, odd_shop, odd_visits
from tests.support.serving import Rig
from trustream import Client, Recommender
from trustream.methods.calls import tuning


def test_tuned_weights_reach_a_replica(run, tmp_path):
    state, replica, file = (tmp_path / name for name in ("state", "replica", "ranking.json"))
    for folder in state, replica:
        odd_shop().save(folder)
    found = run("tune", "--state", state, "--json").json()
    assert found["kept"]
    assert "fitted" in run("tune", "--state", state, "--export", file).out
    assert run("tune", "--state", replica, "--import", file).code == 0
    tuned = Recommender.load(state).recommend(7)
    assert Recommender.load(replica).recommend(7) == tuned != odd_shop(auto_tune=False).recommend(7)
    assert "imported weights stay in use" in run("tune", "--state", replica).out
    for folder, weights in (state, "fitted"), (replica, "imported"):
        assert run("status", "--state", folder, "--json").json()["weights"] == weights
        assert run("tune", "--state", folder, "--reset", "--no-auto-tune").code == 0
        assert Recommender.load(folder).recommend(7) == odd_shop(auto_tune=False).recommend(7)
        assert "built-in" in run("tune", "--state", folder, "--export", file).out


@pytest.fixture
def visits(tmp_path):
    (file := tmp_path / "visits.jsonl").write_text("\n".join(map(json.dumps, odd_visits())))
    return file


def test_a_replay_stores_the_fit_so_that_no_list_makes_it(run, tmp_path, visits, monkeypatch):
    state, model = tmp_path / "state", odd_shop()
    wanted = [one.item for one in model.recommend(7)]
    assert run("replay", visits, "--state", state).code == 0
    monkeypatch.setattr(tuning, "fit", None)
    listed = run("recommend", 7, "--state", state, "--json").json()["items"]
    assert [one["item"] for one in listed] == wanted
    assert run("recommend-all", tmp_path / "lists.csv", "--state", state).code == 0
    status = run("status", "--state", state, "--json").json()
    assert (status["weights"], status["fit"]["after"]) == ("fitted", model.fit_report().after)
    assert "fit: rules: item-knn" in run("status", "--state", state).out


def test_the_settings_of_fitting_hold_until_they_are_given_again(
    run, tmp_path, visits, monkeypatch
):
    state = tmp_path / "state"
    assert run("replay", visits, "--state", state, "--no-auto-tune", "--goal", "view").code == 0
    assert run("replay", visits, "--state", state).code == 0
    model = Recommender.load(state)
    assert (model.auto_tune, model.goal, model.fit_report()) == (False, "view", None)
    monkeypatch.setenv("TRUSTREAM_AUTO_TUNE", "true")
    assert run("replay", visits, "--state", state, "--goal", "").code == 0
    assert Recommender.load(state).fit_report().goal is None


def test_the_report_stands_beside_the_simple_rules(run, tmp_path):
    odd_shop().save(tmp_path)
    shown = run("tune", "--state", tmp_path, "--goal", "view").out
    report = Recommender.load(tmp_path).fit_report()
    for words, score in [
        ("with fitted weights", report.after),
        ("with the built-in weights", report.before),
        ("What is popular now", report.rules["recent-popularity"]),
    ]:
        assert any(words in line and f"{score:.3f}" in line for line in shown.splitlines())
    assert "with the goal view" in shown
    assert "The fitted weights are now in use" in shown


def test_weights_of_the_last_release_can_be_imported_and_reset(run, tmp_path):
    odd_shop(100).save(tmp_path)
    assert run("tune", "--state", tmp_path, "--import", RELEASED_WEIGHTS).code == 0
    assert len(run("recommend", 7, "--state", tmp_path, "--json").json()["items"]) == 10
    assert run("tune", "--state", tmp_path, "--reset").code == 0
    assert Recommender.load(tmp_path).ranking is None


@pytest.mark.parametrize("content", [b"", b"[1]", b"{}", b'{"first": 1}', b"\xff"])
def test_a_bad_file_changes_nothing(run, tmp_path, content):
    Recommender().save(tmp_path / "state")
    (file := tmp_path / "ranking.json").write_bytes(content)
    assert "ranking's weights" in run("tune", "--state", tmp_path / "state", "--import", file).err
    assert Recommender.load(tmp_path / "state").ranking is None


def test_a_folder_with_no_state_is_left_alone(run, tmp_path):
    assert run("tune", "--state", tmp_path / "typo").code == 1
    assert not (tmp_path / "typo").exists()


def test_a_session_gets_the_same_explained_list_everywhere(run, tmp_path):
    model, session = odd_shop(100), [1, {"item": 2, "action": "cart"}]
    model.save(tmp_path)
    shown = run("recommend", "--session", 1, "--session", 2, "--explain", "--state", tmp_path).out
    assert "because of" in shown
    assert model.recommend(session=[1, 2], explain=True)[0].parts[0].name in shown
    with Rig(tmp_path) as rig, Client(rig.url) as client:
        rig.start()
        query = {"session": session, "repeats": False, "explain": True}
        assert client.recommend(**query) == model.recommend(**query)
