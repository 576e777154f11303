"""The report as one HTML file, which loads nothing and runs nothing."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files
from importlib.util import find_spec
from itertools import starmap
from typing import Any

from .metrics import Interval
from .report import Report
from .sections import Chart, Section, sections_of, summary_of

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Evaluation of {name}</title>
<style>body {{ max-width: 68rem; margin: 2rem auto; padding: 0 min(1rem, 2vw); }}</style>
{body}
</html>
"""
_BODY = """<style>{style}</style>
<article class=trustream-report>
<h1>Evaluation of <bdi>{name}</bdi></h1>
<p>{summary}</p>
{sections}
<footer>{footer}</footer>
</article>"""


def page_of(report: Report) -> str:
    return _PAGE.format(name=escape(report.data.name), body=body_of(report))


def body_of(report: Report) -> str:
    """Its styles reach nothing around it, so that a notebook can show it."""
    sections, can_draw = list(sections_of(report)), find_spec("matplotlib") is not None
    return _BODY.format(
        name=escape(report.data.name),
        style=(files(__package__) / "page.css").read_text("utf-8"),
        summary=escape(summary_of(report)),
        sections="\n".join(_section(section, can_draw) for section in sections),
        footer=" ".join(_footnotes(sections, can_draw)),
    )


def _footnotes(sections: Sequence[Section], can_draw: bool) -> Iterator[str]:
    """Only about what the page holds."""
    charts = [chart for section in sections for chart in section.charts]
    if any("interval" in section.verdict for section in sections):
        yield "A lead's interval compares two methods on the same cases, with users as the draws."
    if can_draw and any(map(_has_intervals, charts)):
        yield "Whiskers in the charts are 95% confidence intervals."
    if charts and not can_draw:
        yield "With matplotlib installed (the extra <code>plots</code>) this page also has charts."
    yield "Made by trustream."


def _has_intervals(chart: Chart) -> bool:
    values = (value for points in chart.series.values() for value in points.values())
    return any(isinstance(value, Interval) for value in values)


def _section(section: Section, can_draw: bool) -> str:
    verdict = f"<p class=verdict>{escape(section.verdict)}</p>" if section.verdict else ""
    meanings = "".join(f"<li>{escape(line)}</li>" for line in section.meanings)
    images = "".join(map(_image, section.charts)) if can_draw else ""
    return (
        f"<section><h2>{escape(section.title)}</h2><p>{escape(section.about)}</p>{verdict}"
        f"<div class=parts>{_table(section)}{images}</div>"
        f"{meanings and f'<ul>{meanings}</ul>'}</section>"
    )


def _table(section: Section) -> str:
    if not section.rows:
        return ""
    kinds = ["text" if isinstance(value, str) else "number" for value in section.rows[0]]
    ranked = section.headings.index(section.ranked_by) if section.ranked_by else None

    def cell(column: int, value: Any) -> str:
        bar = ""
        if column == ranked and value:
            share = value / max(row[column] for row in section.rows)
            bar = f'<span class=bar><span style="width: {share:.1%}"></span></span>'
        return f"<td class={kinds[column]}>{escape(section.text_of(value))}{bar}</td>"

    def row(values: Sequence[Any]) -> str:
        is_best = ranked and section.verdict and values[ranked] == section.rows[0][ranked]
        cells = "".join(starmap(cell, enumerate(values)))
        return f"<tr{' class=best' if is_best else ''}>{cells}</tr>\n"

    head = "".join(
        f"<th class={'text' if heading == section.ranked_by else kind}>{escape(heading)}</th>"
        for kind, heading in zip(kinds, section.headings, strict=True)
    )
    return f"<div class=table><table><tr>{head}</tr>{''.join(map(row, section.rows))}</table></div>"


def _image(chart: Chart) -> str:
    from .plots import svg_of

    content = b64encode(svg_of(chart).encode()).decode()
    return f'<img alt="{escape(chart.title)}" src="data:image/svg+xml;base64,{content}">'
