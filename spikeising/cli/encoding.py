"""Printing in a code page that lacks some of the symbols, as output to a file has on Windows."""

import codecs
import io
import sys

_HANDLER = "spikeising-spell-out"
_SPELLINGS = {
    **{"−": "-", "–": "-", "±": "+/-", "×": "x", "·": "*", "²": "^2", "≤": "<=", "≥": ">="},
    **{"≈": "~", "→": "->", "…": "...", "“": '"', "”": '"', "’": "'", "µ": "u", "μ": "u"},
    **{"α": "alpha", "λ": "lambda", "ρ": "rho", "σ": "sigma", "τ": "tau"},
}


def spell_out_missing_symbols() -> None:
    """Have the standard streams write in ASCII whatever their encoding cannot hold."""
    codecs.register_error(_HANDLER, _spelt_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_HANDLER)


def _spelt_out(error: UnicodeError) -> tuple[str, int]:
    """Other characters are escaped, since question marks would make different names look alike."""
    assert isinstance(error, UnicodeEncodeError)
    missing = error.object[error.start : error.end]
    return "".join(_SPELLINGS.get(each, ascii(each)[1:-1]) for each in missing), error.end
