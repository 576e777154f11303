"""What every command has in common: shared groups of options, and no option given twice."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar, Generic, TypeVar

import typer
from typer.core import TyperCommand, TyperOption

Built = TypeVar("Built")
Function = Callable[..., None]


class OptionGroup(Generic[Built]):
    """Options declared once, as the parameters of a function that builds a value from them."""

    def __init__(self, build: Callable[..., Built]) -> None:
        self._build = build
        self.options = _as_command(build).params
        self.names = [str(option.name) for option in self.options]

    def of(self, context: typer.Context) -> Built:
        """The value for the running command, which must take this group: see `with_options`."""
        return self._build(**{name: context.params[name] for name in self.names})


class Command(TyperCommand):
    groups: ClassVar[tuple[OptionGroup[Any], ...]] = ()

    def __init__(self, *arguments: Any, **details: Any) -> None:
        super().__init__(*arguments, **details)
        self.params += [option for group in self.groups for option in group.options]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, seen = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(seen).items():
            takes_one = isinstance(option, TyperOption) and not (option.multiple or option.is_flag)
            if takes_one and times > 1 and not ctx.resilient_parsing:
                ctx.fail(f"{option.opts[0]} is given {times} times; give it once")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        shared = {name for group in self.groups for name in group.names}
        own = {name: value for name, value in ctx.params.items() if name not in shared}
        return ctx.invoke(self.callback, **own)


_GROUPS: dict[Function, tuple[OptionGroup[Any], ...]] = {}


def with_options(*groups: OptionGroup[Any]) -> Callable[[Function], Function]:
    """Give a command's function these groups besides its own parameters."""

    def mark(function: Function) -> Function:
        _GROUPS[function] = groups
        return function

    return mark


@cache
def command_of(function: Function) -> Any:
    class CommandWithGroups(Command):
        groups = _GROUPS.get(function, ())

    return _as_command(function, CommandWithGroups)


def _as_command(function: Callable[..., Any], kind: type[TyperCommand] = TyperCommand) -> Any:
    holder = typer.Typer(add_completion=False)
    holder.command(cls=kind)(function)
    return typer.main.get_command(holder)
