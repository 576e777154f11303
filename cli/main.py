"""The entry point: lists the commands, and turns failures into one line and an exit status."""

import io
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from ..state.compile.garbage import kept_until_exit
from .groups import command_of
from .output import note

# Each command's module, in the order of the help. Its function there has the command's name.
_MODULES = {
    "demo": "demo",
    "serve": "serve",
    "replay": "replay",
    "watch": "watch",
    "predict": "predict",
    "explain": "predict",
    "trust": "predict",
    "recommend": "lists",
    "recommend-all": "recommend_all",
    "rerank": "lists",
    "similar": "lists",
    "trending": "lists",
    "shelf": "shelves",
    "shelves": "shelves",
    "set-shelf": "shelves",
    "delete-shelf": "shelves",
    "experiment": "shelves",
    "history": "history",
    "export-user": "history",
    "status": "status",
    "suspects": "suspects",
    "remove-burst": "suspects",
    "export": "export",
    "evaluate": "evaluate",
    "tune": "tune",
    "merge-users": "merge_users",
    "forget": "forget",
    "peek": "peek",
    "backup": "backup",
    "reshard": "reshard",
    "rejects": "rejects",
}

FAILED = 1
EXAMPLES = """Examples:

trustream demo
trustream replay ratings.csv --state model
trustream recommend 196 --state model
trustream serve --state model"""


class _Commands(Mapping[str, Any]):
    """Only the command that is asked for is imported."""

    def __getitem__(self, name: str) -> Any:
        with kept_until_exit():
            module = import_module(f".{_MODULES[name]}", __package__)
            return command_of(getattr(module, name.replace("-", "_")))

    def __iter__(self) -> Iterator[str]:
        return iter(_MODULES)

    def __len__(self) -> int:
        return len(_MODULES)


class _Group(TyperGroup):
    def __init__(self, **details: Any) -> None:
        super().__init__(**{**details, "commands": _Commands()})


app = typer.Typer(
    name="trustream",
    cls=_Group,
    help="A streaming recommender with exact, incremental trust-based collaborative filtering.",
    epilog=EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
)


@app.callback(invoke_without_command=True)
def _before_any_command(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        from importlib.metadata import version as version_of

        print("trustream", version_of("trustream"))
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with kept_until_exit():
        command_line = typer.main.get_command(app)
    try:
        code = command_line(prog_name="trustream", standalone_mode=False)
    except typer.TyperException as error:
        command = getattr(getattr(error, "ctx", None), "command_path", "trustream")
        note(f"error: {error.format_message().rstrip('.')}. See `{command} --help`.")
        code = error.exit_code
    except (ValueError, OSError) as error:
        note(f"error: {_cause(error)}")
        code = FAILED
    sys.exit(code)


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)
