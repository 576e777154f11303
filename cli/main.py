"""The entry point: lists the commands, and turns failures into one line and an exit status."""

import io
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from .backup import backup
from .demo import demo
from .evaluate import evaluate
from .export import export
from .file_options import file_settings
from .forget import forget
from .groups import OptionGroup, command_with
from .history import export_user, history
from .kafka_options import KAFKA_OPTIONS, WRITING_OPTIONS, following_settings
from .list_options import list_settings
from .lists import recommend, similar, trending
from .model_options import model_settings
from .output import note
from .peek import peek
from .predict import explain, predict, trust
from .recommend_all import recommend_all
from .rejects import rejects
from .replay import replay
from .serve import serve
from .status import status
from .suspects import remove_burst, suspects
from .tune import tune
from .watch import watch

FAILED = 1
EXAMPLES = """Examples:

trustream demo
trustream replay ratings.csv --state model
trustream recommend 196 --state model
trustream serve --state model"""

app = typer.Typer(
    name="trustream",
    help="A streaming recommender with exact, incremental trust-based collaborative filtering.",
    epilog=EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
)


def _add(command: Callable[..., None], *groups: OptionGroup[Any]) -> None:
    app.command(cls=command_with(*groups))(command)


_add(demo, file_settings)
_add(serve, model_settings, *KAFKA_OPTIONS, following_settings)
_add(replay, file_settings, model_settings, *WRITING_OPTIONS)
_add(watch, file_settings, model_settings)
_add(predict)
_add(explain)
_add(trust)
_add(recommend, list_settings)
_add(recommend_all, list_settings)
_add(similar, list_settings)
_add(trending, list_settings)
_add(history)
_add(export_user)
_add(status)
_add(suspects)
_add(remove_burst, *KAFKA_OPTIONS)
_add(export)
_add(evaluate, file_settings, model_settings)
_add(tune)
_add(forget, *KAFKA_OPTIONS)
_add(peek, *KAFKA_OPTIONS)
_add(backup)
_add(rejects)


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
    try:
        code = app(prog_name="trustream", standalone_mode=False)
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
