"""The ``spikeising`` command."""

import re
import shlex
import sys
import warnings

import typer

from spikeising.cli.commands import app
from spikeising.errors import InputError

_PYTHON_KEYWORD = re.compile(
    r"\b(time_unit|sampling_rate|epochs|format|quality|method|variable|axes|columns)=(?=(')?)"
)
# A mapping of quoted names, which may themselves hold braces.
_COLUMNS = re.compile(r"""columns=\{(?:'[^']*'|"[^"]*"|[^'"}])*\}""")
_FLAG = re.compile(r"\b(spin|counts)=True")


def _columns_option(found: re.Match[str]) -> str:
    from spikeising.io.tables.columns import (  # keeps --help quick
        columns_as_text,
        columns_from_text,
    )

    return f"--columns {shlex.quote(columns_as_text(columns_from_text(found[0])))}"


def _tell(kind: str, message: object) -> None:
    """Print to standard error, with Python's keywords spelled as this command's options."""
    text = _COLUMNS.sub(_columns_option, str(message))
    text = _PYTHON_KEYWORD.sub(
        lambda found: "--" + found[1].replace("_", "-") + (" " if found[2] else ""), text
    )
    text = _FLAG.sub(r"--\1", text.replace(" to si.read_states", ""))
    text = text.replace("mask_electrodes=False", "--no-mask-electrodes")
    text = text.replace("rec.with_observed([(START, STOP)])", "--observed START:STOP")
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
