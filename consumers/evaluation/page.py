"""The report as one HTML file, which loads nothing and runs nothing."""

from base64 import b64encode
from collections.abc import Iterable
from html import escape
from importlib.resources import files
from typing import Any

from .plots import svg_of
from .report import Report
from .sections import Chart, Section, sections_of, summary_of

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Evaluation of {name}</title>
<style>{style}</style>
<h1>Evaluation of <bdi>{name}</bdi></h1>
<p>{summary}</p>
{sections}
<footer>Lower is better for MAE, RMSE and shift. Coverage is the share of predictions that rest on
more than a mean. Bars in the charts are 95% confidence intervals. Made by trustream.</footer>
</html>
"""


def page_of(report: Report) -> str:
    return _PAGE.format(
        name=escape(report.data.name),
        style=(files(__package__) / "page.css").read_text("utf-8"),
        summary=escape(summary_of(report)),
        sections="\n".join(map(_section, sections_of(report))),
    )


def _section(section: Section) -> str:
    return (
        f"<section><h2>{escape(section.title)}</h2><p>{escape(section.about)}</p>"
        f"<div class=parts>{_table(section)}{''.join(map(_image, section.charts))}</div></section>"
    )


def _table(section: Section) -> str:
    if not section.rows:
        return ""
    kinds = ["text" if isinstance(value, str) else "number" for value in section.rows[0]]

    def row(tag: str, values: Iterable[Any]) -> str:
        cells = (
            f"<{tag} class={kind}>{escape(section.text_of(value))}</{tag}>"
            for kind, value in zip(kinds, values, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>\n"

    body = "".join(row("td", values) for values in section.rows)
    return f"<div class=table><table>{row('th', section.headings)}{body}</table></div>"


def _image(chart: Chart) -> str:
    content = b64encode(svg_of(chart).encode()).decode()
    return f'<img alt="{escape(chart.title)}" src="data:image/svg+xml;base64,{content}">'
