"""`trustream tune`, and sessions and explanations through every target."""

import pytest

from tests.methods.test_tuning import odd_shop
from tests.support.serving import Rig
from trustream import Client, Recommender


def test_tuned_constants_reach_a_replica(run, tmp_path):
    state, replica, file = (tmp_path / name for name in ("state", "replica", "ranking.json"))
    for folder in state, replica:
        odd_shop().save(folder)
    found = run("tune", "--state", state, "--json").json()
    assert found["kept"]
    assert "tuned" in run("tune", "--state", state, "--export", file).out
    assert run("tune", "--state", replica, "--import", file).code == 0
    tuned = Recommender.load(state).recommend(7)
    assert Recommender.load(replica).recommend(7) == tuned != odd_shop().recommend(7)
    assert run("tune", "--state", replica, "--reset").code == 0
    assert Recommender.load(replica).ranking is None


@pytest.mark.parametrize("content", [b"", b"[1]", b"{}", b'{"first": 1}', b"\xff"])
def test_a_bad_file_changes_nothing(run, tmp_path, content):
    Recommender().save(tmp_path / "state")
    (file := tmp_path / "ranking.json").write_bytes(content)
    assert "ranking's constants" in run("tune", "--state", tmp_path / "state", "--import", file).err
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
