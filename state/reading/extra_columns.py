"""The further fields of log entries, as a table has them."""

from typing import Any

import numpy as np

from ...stream.extras import EXTRAS
from ...stream.fingerprints import exported_fingerprint
from ...stream.table import IdColumn
from ..compile.struct import Codes
from ..tables.log import Log
from .view import View


def extras_at(view: View, log: Log, entries: Codes) -> dict[str, Any]:
    """Those that any of the entries has."""
    extras = {}
    for name in filter(log.has, EXTRAS):
        values = getattr(log, name)[entries]
        if not values.any():
            continue
        if name in ("verified", "revenue"):
            extras[name] = values.astype(np.bool_) if name == "verified" else values
            continue
        text_of = view.segments.get if name == "segment" else exported_fingerprint
        used, places = np.unique(values, return_inverse=True)
        extras[name] = IdColumn.merging([(k and text_of(k)) or "" for k in used.tolist()])[places]
    return extras
