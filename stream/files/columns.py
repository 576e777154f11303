"""A file's layout: what `--columns` and the mapping say, and the rest from the file itself."""

import re
import shlex
from collections.abc import Sequence

from msgspec.structs import replace

from ..records.layout import Layout, find_layout
from ..records.mapping import ALL_FIELDS, RecordMapping
from ..records.names import simplified
from ..records.paths import FieldPath
from ..records.sample import Sample
from ..records.suggestion import Question, mapping_of, suggest
from ..values import listed, shown
from .options import Options

HOW_TO_NAME = (
    "say what they hold, in order (--columns user,item,-,rating,timestamp, with - for one to "
    "skip) or by name (--columns user=NAME,item=NAME,rating=NAME). A user-by-item matrix must "
    "first be unfolded into one row for each rating"
)
_EXPRESSION = re.compile(r"\|\||\w\(.*\)|\[.*\]")
_RULED_OUT_BY_TYPE = {"interaction": {"rating": ""}}


class Columns:
    """Readers add what they meet to `sample`, and then ask for the `layout`."""

    def __init__(self, options: Options, earlier: Sample | None = None) -> None:
        """`earlier` is the sample of the table's previous file."""
        self._earlier = earlier.values if earlier else {}
        self.mapping, self._action = options.mapping, options.action
        entries = [entry.strip() for entry in options.columns.split(",")] if options.columns else []
        pairs = [entry.partition("=") for entry in entries]
        named = {field.strip().lower(): name for field, equals, name in pairs if equals}
        if named and (len(named) < len(entries) or named.keys() - set(ALL_FIELDS)):
            raise ValueError(
                f"--columns by name takes FIELD=NAME, once each, for {', '.join(ALL_FIELDS)}"
            )
        self.ordered = [] if named else entries
        ruled_out = _RULED_OUT_BY_TYPE.get(self.mapping.constants.get("type", ""), {})
        self.named = ruled_out | self.mapping.fields | named
        self.sample = Sample()
        self.found = self.mapping
        """The whole mapping, as of the last layout."""

    def __bool__(self) -> bool:
        return bool(self.named or self.ordered)

    def is_header(self, cells: Sequence[str]) -> bool:
        """Whether these names alone show where users and items are."""
        sample = Sample(cells)
        try:
            return find_layout(sample, self._resolved(sample), self.mapping) is not None
        except ValueError:
            return False

    def layout(self) -> Layout:
        """A `Question` names the options that would settle what is in doubt."""
        sample = self.sample
        names = [path for path in sample.values if sample.depth_of(path) == 1]
        if self.ordered and len(self.ordered) != len(names):
            raise ValueError(
                f"--columns lists {len(self.ordered)} columns, but there are {len(names)}; "
                "write - for one to skip"
            )
        for name in sample.values.keys() & self._earlier.keys():
            sample.add_column(name, self._earlier[name])
        sample.labels = dict(zip(names, self.ordered, strict=False))
        named = self._resolved(sample)
        layout = find_layout(sample, named, self.mapping, has_action=self._action is not None)
        if layout is None and self.ordered:
            raise ValueError(
                "--columns must include user and item; or user and trustee; or item and title"
            )
        if layout is None:
            raise ValueError(
                f"cannot find the user and item among the columns {listed(sample.values)}; pass "
                f"--columns user= if they describe items, or {HOW_TO_NAME}"
            )
        layout.action = self._action or layout.action
        given = replace(self.mapping, fields={name: "" for name in named if not named[name]})
        try:
            self.found = (suggest if layout.question else mapping_of)(layout, sample, given)
        except ValueError:  # A topic could not be read so.
            self.found = RecordMapping()
        if layout.question and layout.is_guess:
            options = shlex.join(self.found.as_options())
            raise Question(f"{layout.question}. This may be it: {options}", self.found)
        if layout.question:
            raise Question(layout.question, None)
        inside = f"{self.mapping.each}."
        computed = (path for path in layout.fields.values() if path not in sample.values)
        read = {name for path in computed for name in FieldPath(path).mentions}
        layout.unused = [
            path
            for path in layout.unused
            if not (path.startswith(inside) or read.issuperset(sample.steps[path]))
        ]
        return layout

    def _resolved(self, sample: Sample) -> dict[str, str]:
        """The named columns as the file spells them."""
        spellings = {simplified(path): path for path in reversed(sample.values)}
        resolved = {}
        for field, text in self.named.items():
            if text in sample.values or not text:
                resolved[field] = text
            elif simplified(text) in spellings and "||" not in text:
                resolved[field] = spellings[simplified(text)]
            elif _EXPRESSION.search(text) or text.partition(".")[0] in sample.values:
                resolved[field] = text
            else:
                raise ValueError(
                    f"cannot find the {field}: there is no column {shown(text)} among "
                    f"{listed(sample.values)}"
                )
        return resolved
