"""A command as it was typed, for the report to show."""

import shutil
import sys
from collections.abc import Container
from pathlib import Path

import typer


def program() -> str:
    """The command as the shell finds it: by name if it is on the PATH, or as it was started."""
    started, found = Path(sys.argv[0]), shutil.which("qml")
    on_path = found is not None and Path(found).resolve().parent == started.resolve().parent
    return "qml" if on_path or started.stem != "qml" else sys.argv[0]


def typed_command(context: typer.Context, without: Container[str] = ()) -> list[str]:
    """The words that repeat this command, less the parameters of the names in `without`."""
    arguments, options = [], []
    for parameter in context.command.params:
        name = str(parameter.name)
        source = context.get_parameter_source(name)
        if name in without or source is None or source.name != "COMMANDLINE":
            continue
        value = context.params[name]
        if parameter.param_type_name == "argument":
            arguments.append(str(value))
        elif isinstance(value, bool):
            options.append(parameter.opts[0])
        else:
            for each in value if parameter.multiple else [value]:
                options += [parameter.opts[0], *map(str, each if parameter.nargs > 1 else [each])]
    return [program(), *context.command_path.split()[1:], *arguments, *options]
