"""The effects that no kernel can have: on items' details, and on documents."""

import math

import msgspec
from msgspec.structs import replace

from ...stream.events import PARTITION_STRIDE, Document, Fit, Item, Shelf
from ...stream.mirror import RowItem, Truncate
from ..data import Data, KeptDocument
from ..hashing import id_hash
from ..tables.markers import Order
from ..tables.vocabulary import NOBODY
from .changes import REPEATED, STORED, SUPERSEDED, Piece
from .table_rows import table_of, truncated_at
from .time_rule import FROM_A_TOPIC, TICK, after, is_first_sight, present_from


def record_descriptions(data: Data, piece: Piece, now: float) -> None:
    """Call it after the piece's kernel. It writes these changes' times and outcomes."""
    changes = piece.changes
    items, times, partitions, outcomes = (
        changes[name].tolist() for name in ("item", "time", "partition", "outcome")
    )
    edited = data.edited.items() if piece.is_of_rows else ()
    new_rows = {row: item for item, details in edited for row in details.rows or ()}
    for k, event in enumerate(piece.events):
        if isinstance(event, Item):
            if outcomes[k] == STORED or event.id == data.details_of(items[k]).event_id:
                order = times[k], partitions[k]
                times[k], outcomes[k] = _describe(data, items[k], event, order, now)
        elif isinstance(event, Document):
            times[k], outcomes[k] = _keep_document(data, event, times[k], now)
        elif isinstance(event, RowItem):
            _follow_row(data, event, items[k], (event.revised, partitions[k]), new_rows)
        elif isinstance(event, Truncate):
            _truncate_items(data, (event.revised, partitions[k]))
    changes["time"], changes["outcome"] = times, outcomes


def _describe(data: Data, item: int, event: Item, order: Order, now: float) -> tuple[float, int]:
    old = data.details_of(item)
    rivals = old.rivals_of(event)
    if event.timestamp is None:
        order = after(data, order, max(rivals))
    elif _is_new_and_of_this_second(data, event, order[0], now):
        for rival in rivals:
            order = after(data, order, rival) if rival[0] < event.timestamp + 1 else order
    new = old.after(event, order)
    if event.timestamp is None and not old.written:
        new = replace(new, loaded_at=data.catalogue.last_added_at + TICK)
    data.edited[item] = new
    if now == FROM_A_TOPIC and data.deleted.length:
        # An item from before its table's last truncate may come after it, from another partition.
        truncated = truncated_at(data, table_of(order[1]))
        if order[0] < truncated:
            _delete(data, item, (truncated, order[1]))
    return order[0], SUPERSEDED if order < min(rivals) else REPEATED if new == old else STORED


def _is_new_and_of_this_second(data: Data, event: Item, time: float, now: float) -> bool:
    if time % 1 != 0 or time < present_from(data, now):
        return False
    data.receipts.reserve(1)
    content = id_hash(msgspec.json.encode(event, order="sorted").decode())
    return is_first_sight(data.receipts, content, time)


def _follow_row(
    data: Data, change: RowItem, item: int, order: Order, new_rows: dict[int, int]
) -> None:
    """`new_rows` has the item of each row that the catalogue does not know of yet.

    A row whose key changes is deleted in one partition and inserted in another, and either may be
    read first. So an item is deleted only with the last of its rows.
    """
    event, row = change.item, change.row and change.row ^ order[1] // PARTITION_STRIDE
    had = new_rows.get(row) or data.catalogue.item_of_row.get(row, NOBODY)
    had = had if row in (data.details_of(had).rows or ()) else NOBODY
    old = data.details_of(item)
    if change.if_present and not (had if row else old.written and not old.is_deleted):
        return
    if had and (event is None or event.deleted or had != item):
        _drop_rows(data, had, [row], order)
    if event is None or (event.deleted and (had or old.rows)):
        return
    if event.deleted or not row:
        _describe(data, item, event, order, FROM_A_TOPIC)
    elif not (data.deleted.length and order[0] < truncated_at(data, table_of(order[1]))):
        rows = (old.rows or {}) | {row: order}
        if old.deleted and (len(rows) == 1 or old.deleted[0] == order[0]):
            order = max(order, old.deleted)
        data.edited[item], new_rows[row] = replace(old.after(event, order), rows=rows), item


def _drop_rows(data: Data, item: int, gone: list[int], order: Order) -> None:
    old, topic = data.details_of(item), order[1] // PARTITION_STRIDE
    rows = {row: last for row, last in (old.rows or {}).items() if row not in gone}
    data.edited[item] = replace(old, rows=rows or None)
    if not rows:
        own = [last for last in old.written.values() if last[1] // PARTITION_STRIDE == topic]
        _delete(data, item, max([order, old.deleted or order, *own]))


def _truncate_items(data: Data, order: Order) -> None:
    """Delete the items that the table had described by then. O(items)."""
    table = table_of(order[1])

    def is_covered(last: Order) -> bool:
        return last[0] <= order[0] and table_of(last[1]) == table

    for item, details in (data.catalogue.details | data.edited).items():
        if gone := [row for row, last in (details.rows or {}).items() if is_covered(last)]:
            _drop_rows(data, item, gone, order)
        elif not details.rows and any(map(is_covered, details.written.values())):
            _delete(data, item, order)


def _delete(data: Data, item: int, order: Order) -> None:
    event = Item(data.items.names[item], deleted=True)
    data.edited[item] = data.details_of(item).after(event, order)


def _keep_document(data: Data, event: Document, time: float, now: float) -> tuple[float, int]:
    """The newest wins. A tie goes by the content, so that the order of arrival does not matter."""
    old = data.documents.get(event.subject())
    is_undated = math.isnan(time) or event.undated
    if old and is_undated and now != FROM_A_TOPIC and event.content == old.content:
        return old.time, REPEATED  # Setting a shelf again must not restart its experiment.
    if math.isnan(time):
        time = max(now if data.is_dry_run else data.clock, old.time + TICK if old else 0)
    new = KeptDocument(time, event.content)
    # All fits share one key, so compaction leaves only the topic's last to a new replica.
    is_last_word = isinstance(event, Fit) and now == FROM_A_TOPIC
    if old and (new == old or (_rank(new) <= _rank(old) and not is_last_word)):
        return time, REPEATED if new == old else SUPERSEDED
    data.documents = data.documents | {event.subject(): new}
    if isinstance(event, Shelf) and not data.is_dry_run:
        data.clock = max(data.clock, time)  # What follows with no time is in its experiment.
    return time, STORED


def _rank(document: KeptDocument) -> tuple[float, int]:
    return document.time, id_hash(msgspec.json.encode(document.content, order="sorted").decode())
