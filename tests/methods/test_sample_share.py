"""A fit has lists read less where that loses next to nothing, and only there."""

from trustream import Recommender, generate_shop, read_source
from trustream.methods.lists.scoring.weights import weights_in_use


def fitted(source):
    model = Recommender()
    model.ingest(source)
    model.tune()
    return model


def share_of(model):
    return model.state.read(weights_in_use)[1]


def test_a_shop_whose_visitors_come_back_to_their_own_items_reads_less(tmp_path):
    model = fitted(generate_shop(60_000))
    assert share_of(model) < 1
    model.save(tmp_path)
    assert share_of(Recommender.load(tmp_path)) == share_of(model)
    model.ranking = None
    assert share_of(model) == 1


def test_a_small_shop_reads_all_since_it_may_grow():
    assert share_of(fitted(generate_shop(20_000))) == 1


def test_films_need_all_their_neighbours(data):
    assert share_of(fitted(read_source(data / "ml-100k"))) == 1
