import polars as pl

from tests.support.campaigns import ordinary_ratings
from tests.support.namespaces import isolated
from tests.support.ray_nodes import HEAD, start_head
from trustream import Recommender


@isolated
def test_all_lists_are_made_over_the_cluster_as_on_one_machine(run):
    start_head(cpus=2)
    model = Recommender(auto_tune=False)
    model.apply(ordinary_ratings(users=60))
    model.save("model")
    assert run("reshard", "--state", "model", "--shards", 2, "split").code == 0
    assert run("recommend-all", "whole.parquet", "--state", "model").code == 0
    done = run("recommend-all", "parts.parquet", "--state", "split", "--ray", HEAD)
    assert "60 users to parts.parquet, in 2 parts" in done.out, done.err
    ours, theirs = (
        pl.read_parquet(f"{name}.parquet").sort("user", "rank") for name in ("parts", "whole")
    )
    assert len(ours) == 600
    assert ours.equals(theirs)
    assert ".parquet" in run("recommend-all", "x.csv", "--state", "split", "--ray", HEAD).err
