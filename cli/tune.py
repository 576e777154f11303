"""`trustream tune`."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from .options import AsJson, option
from .output import print_json, say


def tune(
    state: Annotated[Path, option("--state", "The folder that holds the model.", metavar="DIR")],
    export: Annotated[
        Path | None,
        option(
            "--export", "Write the constants in use to a file, and fit nothing.", metavar="FILE"
        ),
    ] = None,
    imported: Annotated[
        Path | None,
        option("--import", "Use the constants in a file, and fit nothing.", metavar="FILE"),
    ] = None,
    reset: Annotated[bool, option("--reset", "Go back to the built-in constants.")] = False,
    as_json: AsJson = False,
) -> None:
    """Refit the ranking on a state's earlier events, and keep it if it is better on the later ones.

    Only --export works while a service writes the state. Otherwise tune a backup.

    Examples:
      trustream tune --state model
      trustream tune --state model --export ranking.json
      trustream tune --state replica --import ranking.json
    """
    if sum(map(bool, (export, imported, reset))) > 1:
        raise typer.BadParameter("give only one of --export, --import and --reset")

    from ..methods.durable import DurableRecommender
    from ..methods.lists.scoring.weights import as_text, built_in_weights
    from ..methods.recommender import Recommender
    from ..state.storage.database import read_rejects

    if export:
        constants = Recommender.load(state).ranking
        export.write_text(as_text(dict(constants or built_in_weights().to_json())))
        say(f"Wrote the {'tuned' if constants else 'built-in'} constants to {export}")
        return
    read_rejects(state)  # Refuses a folder with no state, where a writer would start one.
    constants = _read(imported) if imported else None
    with DurableRecommender(state) as durable:
        if imported or reset:
            durable.model.ranking = constants
            durable.commit()
            say(f"{state} now uses the constants in {imported}" if imported else "Reset")
            return
        found = durable.model.tune()
        durable.commit()
    if as_json:
        print_json(msgspec.structs.asdict(found))
        return
    say(f"Fitted on {found.fitted_on:,} cases, and tested on {found.tested_on:,} later ones")
    say(f"nDCG@10: {found.before:.4f} before, {found.after:.4f} after")
    say("Kept the new constants" if found.kept else "They are no better, so nothing has changed")


def _read(path: Path) -> dict[str, Any]:
    try:
        return msgspec.json.decode(path.read_bytes(), type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError(f"{path} does not hold the ranking's constants: {error}") from None
