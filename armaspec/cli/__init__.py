"""The command line: parse, call the library, print. Heavy imports wait until a command runs."""

import atexit
import gc
import io
import sys
import warnings
from typing import Any

import click

from armaspec.cli.commands import compare, experiment, fit, fit_many
from armaspec.cli.interrupts import prompt_interrupts
from armaspec.errors import InputError
from armaspec.version import __version__

# Fifty times Python's own, which still frees a fit's cycles within a few fits.
OBJECTS_BETWEEN_COLLECTIONS = 100_000
# More than the libraries and one fit make together. Searching those for garbage takes a tenth of the run.
OBJECTS_OF_ONE_FIT = 2_000_000


class Commands(click.Group):
    """What every command does about output, warnings, bad input and Ctrl-C."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A column's name may have letters that the encoding of a redirected stream lacks.
            sys.stdout.reconfigure(errors="backslashreplace")
        # Searching the libraries' objects for garbage, as they load and again at exit, takes a second.
        thresholds = gc.get_threshold()
        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
        try:
            return super().main(*arguments, **options)
        finally:
            # Freezing resets the count of new objects, which would set off a search of them all right now.
            gc.freeze()
            gc.set_threshold(*thresholds)
            gc.unfreeze()

    def invoke(self, context: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: click.echo(f"Warning: {message}", err=True)
            try:
                with prompt_interrupts():
                    return super().invoke(context)
            except InputError as error:
                click.echo(f"Error: {error}", err=True)
                sys.exit(2)


@click.group(
    cls=Commands,
    commands=[fit, compare, fit_many, experiment],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="armaspec")
@click.pass_context
def main(context: click.Context) -> None:
    """Bayesian spectral estimation with ARMA models.

    Try: armaspec fit sunspots --out results/
    """
    if context.invoked_subcommand == "fit":
        gc.set_threshold(OBJECTS_OF_ONE_FIT)
