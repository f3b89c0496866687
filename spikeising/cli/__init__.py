"""The ``spikeising`` command."""

import re
import sys
import warnings

import typer

from spikeising.cli.commands import app
from spikeising.errors import InputError

_PYTHON_KEYWORD = re.compile(
    r"\b(time_unit|sampling_rate|epochs|format|quality|method|variable|axes)=(?=(')?)"
)


def _tell(kind: str, message: object) -> None:
    """Print to standard error, with Python's keywords spelled as this command's options."""
    text = _PYTHON_KEYWORD.sub(
        lambda found: "--" + found[1].replace("_", "-") + (" " if found[2] else ""), str(message)
    )
    text = text.replace(" to si.read_states", "").replace("spin=True", "--spin")
    typer.echo(f"{kind}: {text}", err=True)


def main() -> None:
    """Run the command, turning bad input into one message and exit status 1."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _tell("Warning", message)
        try:
            app(prog_name="spikeising")
        except (InputError, OSError) as error:
            _tell("Error", error)
            sys.exit(1)
