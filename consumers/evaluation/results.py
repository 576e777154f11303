"""`trustream.evaluate`, and what it returns."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from .inputs import read_inputs
from .page import body_of, page_of
from .plan import INTERACTION_PROTOCOLS, Plan
from .ratings import rmse_of
from .report import Report, growing_report
from .sections import Section, sections_of, summary_of

Row = dict[str, Any]


class Results(list[Row]):
    """A row for each protocol and method, best first, which makes a data frame as it is.

    `report` has every figure, as `trustream evaluate --json` prints them.
    """

    def __init__(self, report: Report) -> None:
        rows = list(_rows(report))
        columns = dict.fromkeys(column for row in rows for column in row)
        super().__init__(columns | row for row in rows)
        self.report = report

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report as one HTML page."""
        Path(path).write_text(page_of(self.report), "utf-8", "replace")

    def __repr__(self) -> str:
        summary = f"{self.report.data.name}: {summary_of(self.report)}"
        return "\n\n".join([summary, *map(_text_of, sections_of(self.report))])

    def _repr_html_(self) -> str:
        return body_of(self.report)


def evaluate(
    data: Any,
    methods: Any = None,
    protocols: str | Iterable[str] | None = None,
    *,
    test: Any = None,
    test_share: float | None = None,
    repeats: int | None = None,
    seed: int = 0,
    n: int = 10,
    relevant: float | None = None,
    seen: bool | None = None,
    sweeps: Mapping[str, Iterable[float]] | None = None,
    sample: int | None = None,
    cases: int | None = None,
    trust: bool = True,
    content: bool = True,
    shuffle: bool = True,
    settings: Mapping[str, Any] | None = None,
    **reading: Any,
) -> Results:
    """Measure accuracy on ratings or interactions, as `trustream evaluate` does.

    `data` and `test` are paths, data frames or `Source`s. `methods` lists names, models of your
    own, and dicts of such models by name. `settings` are arguments of `Recommender`, and `reading`
    those of `read_source`. The rest are the command's options of the same names.
    """
    names, own_models = _named(methods)
    plan = Plan(
        (protocols,) if isinstance(protocols, str) else tuple(protocols or ()),
        names,
        dict(settings or {}),
        {name.replace("_", "-"): tuple(values) for name, values in (sweeps or {}).items()},
        own_models,
        seed=seed,
        repeats=repeats,
        test_share=test_share,
        n=n,
        relevant=relevant,
        seen=seen,
        sample=sample,
        cases=cases,
        trust=trust,
        content=content,
        shuffle=shuffle,
    )
    *_, report = growing_report(read_inputs(data, test, plan, **reading), plan)
    return Results(report)


def _named(methods: Any) -> tuple[tuple[str, ...], dict[str, Any]]:
    """All the names in order, and the caller's models. One without a name goes by its class."""
    if methods is None:
        return (), {}
    names, own_models = [], {}
    for method in methods if isinstance(methods, list | tuple | set) else [methods]:
        if isinstance(method, str):
            names.append(method)
            continue
        kind = method if isinstance(method, type) else type(method)
        for name, model in (
            method if isinstance(method, dict) else {kind.__name__: method}
        ).items():
            if name in own_models:
                raise ValueError(f"two models are named {name}; name them in a dict")
            names.append(name)
            own_models[name] = model
    return tuple(names), own_models


def _rows(report: Report) -> Iterator[Row]:
    for protocol in "prequential", "hold-out":
        for one in sorted(report.found(protocol) or (), key=rmse_of):
            yield {"protocol": protocol, "method": one.method, **asdict(one.overall)}
    for protocol in "top-n", *INTERACTION_PROTOCOLS:
        if found := report.found(protocol):
            count = found.users if protocol == "top-n" else found.cases
            for one in sorted(found.scores, key=lambda one: -one.ndcg):
                row = {"protocol": protocol, "method": one.method, "count": count, **asdict(one)}
                del row["lead"]
                yield row
    for point in report.sweep or ():
        setting = {"setting": point.setting, "value": point.value}
        yield {"protocol": "sweep", "method": point.method, **setting, **asdict(point.errors)}
    for attack in report.shilling.scores if report.shilling else ():
        yield {"protocol": "shilling", **asdict(attack)}
    for part in ("verified", "planting", "crowds") if report.shilling else ():
        for scores in getattr(report.shilling, part):
            yield {"protocol": f"shilling-{part}", **asdict(scores)}
    for outcome in [*report.paper.subsets, report.paper.whole] if report.paper else ():
        for method, mae in outcome.mae.items():
            yield {"protocol": "paper", "method": method, "data": outcome.data, "mae": mae.mean}


def _text_of(section: Section) -> str:
    cells = [section.headings, *([*map(section.text_of, row)] for row in section.rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    sides = ["<" if isinstance(value, str) else ">" for value in section.rows[0]]
    table = ["   ".join(map("{:{}{}}".format, row, sides, widths)).rstrip() for row in cells]
    lines = f"{section.title}. {section.about}", *table, section.verdict, *section.meanings
    return "\n".join(filter(None, lines))
