"""The ``spikeising`` command."""

import sys
import warnings

import typer

from spikeising._garbage import collect_garbage_seldom
from spikeising._locks import read_hdf5_without_locks
from spikeising.cli.commands import app
from spikeising.cli.encoding import spell_out_missing_symbols
from spikeising.errors import InputError, using_interface


def _tell(kind: str, message: object) -> None:
    typer.echo(f"{kind}: {message}", err=True)


def main() -> None:
    """Run the command, turning bad input into one message and exit status 1."""
    collect_garbage_seldom()
    spell_out_missing_symbols()
    read_hdf5_without_locks()
    with using_interface("command line"), warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _tell("Warning", message)
        try:
            app(prog_name="spikeising")
        except (InputError, OSError) as error:
            _tell("Error", error)
            sys.exit(1)
