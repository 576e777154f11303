"""A model that mirrors a table equals it, however the partitions are interleaved."""

from contextlib import contextmanager

from hypothesis import given, settings
from hypothesis import strategies as st

from trustream import Recommender
from trustream.methods.durable import DurableRecommender
from trustream.stream.events import PARTITION_STRIDE, Forget, Interaction, Item, Rating, Trust
from trustream.stream.mirror import RowDelete, RowEvent, Truncate

PARTITIONS, START = 3, 1_700_000_000.0
KINDS = {
    "ratings": lambda user, item, value, time: Rating(user, item, value, time),
    "interactions": lambda user, item, value, time: Interaction(
        user, item, "cart", time, None, value
    ),
    "trust": lambda user, item, value, time: Trust(user, item, value / 10, time),
}
contents = st.tuples(
    st.sampled_from("ab"), st.sampled_from("xy"), st.integers(1, 5), st.sampled_from([1e9, 1.1e9])
)
statements = st.lists(
    st.tuples(st.sampled_from("wwwwwwddst"), st.integers(1, 5), contents), max_size=30
)


def run_on_table(statements, kind):
    """The table's last rows, and each partition's changes. Only interactions share a pair."""
    table, partitions = {}, [[] for _ in range(PARTITIONS)]
    clock = iter(range(10**6))

    def report(change, row, *details):
        partitions[row % PARTITIONS].append(change(row, START + next(clock), *details))

    for statement, row, content in statements:
        if statement == "w":
            rivals = [key for key in table if key != row and table[key][:2] == content[:2]]
            for rival in () if kind == "interactions" else rivals:
                del table[rival]
                report(RowDelete, rival)
            report(RowEvent, row, KINDS[kind](*content), row in table)
            table[row] = content
        elif statement == "d" and table.pop(row, None):
            report(RowDelete, row)
        elif statement == "s":
            for key, held in table.items():
                report(RowEvent, key, KINDS[kind](*held))
        elif statement == "t":
            table.clear()
            partitions[0].append(Truncate(START + next(clock)))
    return [KINDS[kind](*content) for content in table.values()], partitions


def everything(model):
    events = [event for user in "ab" for event in model.export_user(user)]
    return sorted(events, key=repr)


@settings(max_examples=300)
@given(statements, st.sampled_from(list(KINDS)), st.randoms(use_true_random=False))
def test_the_model_equals_the_table(statements, kind, random):
    rows, partitions = run_on_table(statements, kind)
    model = Recommender()
    while waiting := [number for number, changes in enumerate(partitions) if changes]:
        number, count = random.choice(waiting), random.randint(1, 4)
        model.ingest(partitions[number][:count], number)
        del partitions[number][:count]
    assert everything(model) == sorted(rows, key=repr)


def rows(*numbers, revised=START):
    return [RowEvent(row, revised, Rating("a", f"item{row}", 3, 1e9), True) for row in numbers]


def test_a_truncate_and_a_row_reach_only_their_own_topic():
    model = Recommender()
    model.ingest([*rows(1), Rating("b", "x", 3, 1e9)], PARTITION_STRIDE)
    model.ingest(rows(2), 2 * PARTITION_STRIDE + 1)
    model.ingest([RowDelete(2, START + 1), Truncate(START + 1)], PARTITION_STRIDE)
    assert [event.item for event in everything(model)] == ["item2", "x"]


def test_a_truncate_deletes_the_topics_items_whenever_they_come():
    model = Recommender()
    model.ingest([Item("other topic", "A", timestamp=START)], 0)
    model.ingest([Item("early", "B", timestamp=START)], PARTITION_STRIDE + 1)
    model.ingest([Item("reloaded early", "C", timestamp=START + 2)], PARTITION_STRIDE + 2)
    model.ingest([Truncate(START + 1)], PARTITION_STRIDE)
    late = [Item("late", "D", timestamp=START), Item("reloaded", "E", timestamp=START + 2)]
    model.ingest(late, PARTITION_STRIDE + 1)
    assert set(model.items(10)) == {"other topic", "reloaded early", "reloaded"}


@contextmanager
def opened(folder):
    with DurableRecommender(folder) as stored:
        yield stored.model
        stored.commit()


def test_rows_are_found_after_a_restart_and_a_rebuild(tmp_path):
    with opened(tmp_path) as model:
        model.ingest([Rating("b", "x", 3, 1e9)], 0)
    with opened(tmp_path) as model:
        model.ingest([*rows(*range(1, 3_000)), Truncate(START - 5)], 0)
    with opened(tmp_path) as model:
        old_data = model.state.data
        model.ingest([RowDelete(row, START + 1) for row in range(3, 3_000)], 0)
        assert model.state.data is not old_data
        model.ingest([RowDelete(2, START + 1), *rows(7_000, revised=START - 6)], 0)
    with opened(tmp_path) as model:
        assert [event.item for event in everything(model)] == ["item1", "x"]
        model.ingest([RowDelete(1, START + 1)], 0)
        assert model.counts().ratings == 1


def test_a_forget_leaves_no_trace_of_a_rows_key(tmp_path):
    def is_stored():
        return any(key in path.read_bytes() for path in tmp_path.iterdir())

    with opened(tmp_path) as model:
        model.ingest(rows(1), 0)
        key = model.state.data.ratings.log.key[:1].tobytes()
    assert is_stored()
    with opened(tmp_path) as model:
        model.ingest([Forget("a", START - 1)], 0)
    assert not is_stored()


def test_a_delete_of_more_ratings_than_there_is_room_to_mark():
    model = Recommender()
    model.ingest([RowEvent(1, START, Rating("a", str(item), 3, 1e9)) for item in range(900)], 0)
    model.ingest([RowDelete(1, START + 1)], 0)
    assert model.counts().ratings == 0
