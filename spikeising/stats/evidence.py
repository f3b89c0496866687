"""An effect, and the further tests that must pass before the effect is believed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from spikeising.stats.contrast import Contrast, normal_score


def sided(p_value: float, is_two_sided: bool) -> float:
    """Return the p-value of a rise, from its one-sided p-value.

    A two-sided p-value is min(2p, 1). It is at most 0.05 just when the 95% interval lies above
    zero.
    """
    return min(2 * p_value, 1.0) if is_two_sided else p_value


class Guard(NamedTuple):
    """A quantity that must lie above zero, because a confound could otherwise explain an effect."""

    contrast: Contrast
    is_two_sided: bool = False

    @property
    def p_value(self) -> float:
        """The p-value for a quantity above zero."""
        return sided(self.contrast.p_value, self.is_two_sided)


@dataclass(frozen=True, eq=False)
class Evidence:
    """A quantity before and after a task, its rise, and the guards of that rise by name.

    Examples
    --------
    >>> import numpy as np
    >>> errors = np.array([-0.1, 0.1] * 10)
    >>> before, after = Contrast(1.0, {"early": errors}), Contrast(4.0, {"late": errors})
    >>> Evidence(before, after, after - before).p_value < 0.001
    True
    >>> Evidence(before, after, after - before, {"rate": Guard(before - after)}).p_value > 0.99
    True
    """

    before: Contrast
    after: Contrast
    effect: Contrast
    guards: Mapping[str, Guard] = field(default_factory=dict)

    @classmethod
    def mean(
        cls, parts: Sequence["Evidence"], weights: Sequence[float] | None = None
    ) -> "Evidence":
        """Return the weighted average of every quantity. The parts must have the same guards."""
        guards = {
            name: guard._replace(
                contrast=Contrast.mean([each.guards[name].contrast for each in parts], weights)
            )
            for name, guard in parts[0].guards.items()
        }
        return cls(
            Contrast.mean([each.before for each in parts], weights),
            Contrast.mean([each.after for each in parts], weights),
            Contrast.mean([each.effect for each in parts], weights),
            guards,
        )

    @property
    def p_values(self) -> dict[str, float]:
        """The two-sided p-value of the ``effect``, and the p-value of each guard."""
        of_guards = {name: guard.p_value for name, guard in self.guards.items()}
        return {"effect": sided(self.effect.p_value, is_two_sided=True), **of_guards}

    @property
    def p_value(self) -> float:
        """The largest of the `p_values`, since every test must pass (intersection–union)."""
        return max(self.p_values.values())

    @property
    def guard_scores(self) -> dict[str, float]:
        """Each guard's z-score, which can be averaged over recordings."""
        return {k: float(normal_score(guard.contrast.p_value)) for k, guard in self.guards.items()}
