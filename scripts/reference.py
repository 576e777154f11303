"""Write the generated parts of the manual's pages on Python, the command line and HTTP.

python -m scripts.reference
"""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
import typer

from trustream import Client, Recommender
from trustream.cli.main import app
from trustream.consumers.http.routes import QUERIES
from trustream.consumers.service.queries.lists import ListQuery

REFERENCE = Path(__file__).parents[1] / "docs" / "reference"
GENERATED = re.compile(r"(?<=<!-- generated -->\n).*?(?=<!-- end -->)", re.DOTALL)
LIST_OPTIONS = {*ListQuery.__struct_fields__}
CALLS = {
    "Learning": "learn_one learn_many interact_one interact_many apply ingest unlearn_one"
    " delete_item merge_users forget_user",
    "Lists": "recommend recommend_many similar_items trending rerank shelf shelves delete_shelf"
    " experiment tune fit_report",
    "Ratings": "predict_one predict_many estimate estimate_many explain predict_then_learn rank"
    " trust counters item_similarity user_similarity",
    "What it holds": "history ratings_of has_rated export_user users items sample_users"
    " item_details search_items attribute_summaries suspects counts current_ratings"
    " current_interactions",
    "The model": "save load clone set_params warm_up",
}
COMMON_OPTIONS = {"--url", "--state", "--api-key", "--json"}


def table(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    headings = list(headings)
    lines = headings, ["---"] * len(headings), *rows
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def summary(doc: str) -> str:
    """The first paragraph, on one line."""
    return " ".join(doc.split("\n\n")[0].split()).removesuffix(".")


def without_list_options(names: list[str]) -> list[str] | None:
    """None unless all of them are there."""
    if not LIST_OPTIONS.issubset(names):
        return None
    return [name for name in names if name not in LIST_OPTIONS]


def call_row(name: str) -> tuple[str, str]:
    call = getattr(Recommender, name)
    parameters = inspect.signature(call).parameters
    names = [one for one in parameters if one != "self"]
    own = without_list_options(names)
    shown = ["**" * (parameters[one].kind.name == "VAR_KEYWORD") + one for one in own or names]
    # With the options taken out, the others no longer stand in their places.
    arguments = ", ".join([shown[0], "*", *shown[1:], "**options"] if own else shown)
    return f"`{name}({arguments})`" + " †" * (not hasattr(Client, name)), summary(call.__doc__)


def python() -> str:
    return "\n".join(
        table((topic, "Does"), map(call_row, names.split())) for topic, names in CALLS.items()
    )


def flags(options: Iterable[Any]) -> str:
    return " ".join(f"`{flag}`" for one in options for flag in [*one.opts, *one.secondary_opts])


def command_line() -> str:
    rows = []
    groups: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, command in typer.main.get_command(app).commands.items():
        arguments, own, panels = [], [], {}
        for one in command.params:
            if one.param_type_name == "argument":
                word = one.metavar or one.name.upper()
                arguments.append(word if one.required or "[" in word else f"[{word}]")
            elif panel := one.rich_help_panel:
                panels[panel] = groups[panel].setdefault(one.opts[0], one)
            elif one.opts[0] not in COMMON_OPTIONS:
                own.append(one)
        options = ", ".join(filter(None, [flags(own), *panels]))
        rows.append((f"`{' '.join([name, *arguments])}`", summary(command.help), options))
    in_groups = ((name, flags(options.values())) for name, options in groups.items())
    commands = table(("Command", "Does", "Options, and groups that it takes some of"), rows)
    return f"{commands}\n{table(('Group', 'Options'), in_groups)}"


def route_rows() -> Iterator[tuple[str, ...]]:
    for query in QUERIES:
        fields = {field.name: field for field in msgspec.structs.fields(query)}
        own = without_list_options(list(fields))
        names = sorted(own or fields, key=lambda name: not fields[name].required)
        shown = [f"**`{name}`**" if fields[name].required else f"`{name}`" for name in names]
        parameters = " ".join(shown + ["options"] * (own is not None))
        yield f"`{query.route}`" + " †" * query.needs_full_key, summary(query.__doc__), parameters


def http() -> str:
    return table(("Route", "Answers", "Parameters"), route_rows())


PAGES = {"python.md": python, "command-line.md": command_line, "http.md": http}


def current(name: str) -> str:
    """The page as the code now gives it."""
    return GENERATED.sub(lambda _: PAGES[name](), (REFERENCE / name).read_text("utf-8"))


if __name__ == "__main__":
    for name in PAGES:
        (REFERENCE / name).write_text(current(name), "utf-8")
