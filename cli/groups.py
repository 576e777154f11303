"""What every command has in common: shared groups of options, and no option given twice."""

from collections import Counter
from collections.abc import Callable
from typing import Any, ClassVar, Generic, TypeVar

import typer
from typer.core import TyperCommand, TyperOption

Built = TypeVar("Built")


class OptionGroup(Generic[Built]):
    """Options declared once, as the parameters of a function that builds a value from them."""

    def __init__(self, build: Callable[..., Built]) -> None:
        holder = typer.Typer(add_completion=False)
        holder.command()(build)
        self._build = build
        self.options = typer.main.get_command(holder).params
        self.names = [str(option.name) for option in self.options]

    def of(self, context: typer.Context) -> Built:
        """The value for the running command, which must have been added with this group."""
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


def command_with(*shared: OptionGroup[Any]) -> type[Command]:
    class CommandWithGroups(Command):
        groups = shared

    return CommandWithGroups
