"""A command as it was typed, for the report to show."""

from collections.abc import Container

import typer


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
    return [*context.command_path.split(), *arguments, *options]
