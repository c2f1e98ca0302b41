"""The `qml` program: finds the commands and turns input errors into one message."""

import atexit
import gc
import importlib
import io
import os
import pkgutil
import sys
import warnings
from contextlib import redirect_stderr, redirect_stdout
from typing import Annotated, Any

import typer

import qml
from qml.cli import commands
from qml.errors import InputError

_OBJECTS_BETWEEN_COLLECTIONS = 500_000

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in pkgutil.iter_modules(commands.__path__):
    app.command(module.name)(importlib.import_module(f"{commands.__name__}.{module.name}").run)


@app.callback(invoke_without_command=True)
def _program(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Cognitive diagnosis: revise a Q-matrix, fit a model, report who has mastered what."""
    if version:
        print(f"qml {qml.__version__}")
        raise typer.Exit


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    """Run one command. Bad input ends with status 2 and no traceback."""
    if arguments is None:  # the process is ours
        # Searching the libraries' objects for garbage would take a quarter of a short command.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
        # NumPy's idle threads would otherwise spin for a while, on the cores that ours need.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8")  # whatever the system's code page
    with (
        # A program without a console has no streams, and print would send errors to the output.
        redirect_stdout(sys.stdout or io.StringIO()),
        redirect_stderr(sys.stderr or io.StringIO()),
        warnings.catch_warnings(),
    ):
        warnings.showwarning = _show_warning
        try:
            app(arguments, prog_name="qml")
        except (InputError, OSError) as error:
            print(f"Error: {error}", file=sys.stderr)
            sys.exit(2)
