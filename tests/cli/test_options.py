"""What all commands do with their options."""

import pytest
import typer

from trustream.cli.main import app

COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("name", COMMANDS)
def test_an_option_with_one_value_cannot_be_repeated(name):
    options = [option for option in COMMANDS[name].params if option.param_type_name == "option"]
    single = [option for option in options if not (option.multiple or option.is_flag)]
    assert single
    for option in single:
        flag = option.opts[0]
        with pytest.raises(typer.TyperException, match=f"{flag} is given 2 times"):
            COMMANDS[name].make_context(name, [flag, *["1"] * option.nargs] * 2)


def test_repeatable_options_and_flags_can_be_repeated():
    arguments = ["--tag", "a", "--tag", "b", "--json", "--json"]
    assert list(COMMANDS["trending"].make_context("trending", arguments).params["tags"]) == [
        "a",
        "b",
    ]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_group_shadows_no_parameter_of_the_command(name):
    names = [parameter.name for parameter in COMMANDS[name].params]
    assert len(names) == len(set(names))
