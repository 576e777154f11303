"""Each kind of list under `boost`, `pin` and `quota`. With no rules it is the plain list."""

from ...state.reading.workspace import Workspace
from ..answers import Recommendation
from . import recommendations as plain
from .options import ListOptions
from .rules.arranging import apply_rules
from .rules.business import Rules
from .rules.odds import multiply_banded, multiply_plain
from .visitor import Visitor


def recommend(
    workspace: Workspace,
    visitor: Visitor,
    options: ListOptions,
    rules: Rules | None,
    method: str | None,
    time: float,
    explain: bool,
) -> list[Recommendation]:
    if rules is None:
        return plain.recommend(workspace, visitor, options, method, time, explain)
    visitor = visitor._replace(needs_odds=True)
    return apply_rules(
        workspace,
        lambda narrowed: plain.recommend(workspace, visitor, narrowed, method, time, explain),
        plain.multiplier_of(workspace.settings.method, method),
        options,
        rules,
    )


def similar_items(
    workspace: Workspace,
    cart: list[str],
    user: str | None,
    options: ListOptions,
    rules: Rules | None,
    method: str | None,
    kind: str | None,
) -> list[Recommendation]:
    if rules is None:
        return plain.similar_items(workspace, cart, user, options, method, kind)
    return apply_rules(
        workspace,
        lambda narrowed: plain.similar_items(workspace, cart, user, narrowed, method, kind),
        multiply_banded if plain.is_banded(workspace, method) else multiply_plain,
        options,
        rules,
    )


def trending(
    workspace: Workspace,
    window: str,
    user: str | None,
    options: ListOptions,
    rules: Rules | None,
    time: float,
    segment: str | None,
) -> list[Recommendation]:
    if rules is None:
        return plain.trending(workspace, window, user, options, time, segment)
    return apply_rules(
        workspace,
        lambda narrowed: plain.trending(workspace, window, user, narrowed, time, segment),
        multiply_plain,
        options,
        rules,
    )
