"""Options that reach a command together, as one parameter."""

import functools
from collections.abc import Callable
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

from .options import option

Command = Callable[..., None]
Decorator = Callable[[Command], Command]


def member(panel: str, flag: str, kind: Any, default: Any, text: str, **details: Any) -> Parameter:
    name = flag.removeprefix("--").replace("-", "_")
    annotation = Annotated[kind, option(flag, text, panel, **details)]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def grouped(name: str, members: dict[str, Parameter], build: Callable[..., Any]) -> Decorator:
    """Show `members` in place of the parameter `name`, which gets `build` of their values."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            values = {key: arguments.pop(source.name) for key, source in members.items()}
            command(**arguments, **{name: build(**values)})

        own = [p for p in signature(command).parameters.values() if p.name != name]
        parameters = [*own, *members.values()]
        run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate
