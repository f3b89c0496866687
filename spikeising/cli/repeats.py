"""Refusing an option that is given twice, of which the parser would keep only the last."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand

from spikeising.errors import InputError


class StrictCommand(TyperCommand):
    """A command whose options may be repeated only if they take several values."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Parse the arguments, and refuse any repeat that would be dropped."""
        *_, in_order = self.make_parser(ctx).parse_args(args=list(args))
        for parameter, n_times in Counter(in_order).items():
            if n_times > 1 and not parameter.multiple:
                names = " or ".join([*parameter.opts, *parameter.secondary_opts])
                raise InputError(
                    f"{names} is given {n_times} times, but it takes one value. Give it once."
                )
        return super().parse_args(ctx, args)
