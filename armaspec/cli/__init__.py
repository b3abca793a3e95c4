"""The command line: parse, call the library, print. Heavy imports wait until a command runs."""

import sys
import warnings
from typing import Any

import click

from armaspec.cli.commands import compare, experiment, fit, fit_many
from armaspec.errors import InputError
from armaspec.version import __version__


class Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: click.echo(f"Warning: {message}", err=True)
            try:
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
def main() -> None:
    """Bayesian spectral estimation with ARMA models.

    Try: armaspec fit sunspots --out results/
    """
