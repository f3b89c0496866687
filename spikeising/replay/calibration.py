"""Which methods' verdicts have a known and safe error rate; see benchmarks/calibration.py."""

from spikeising.inference.ising.family import ISING
from spikeising.inference.ising.pseudolikelihood import Pseudolikelihood
from spikeising.inference.method import Method
from spikeising.inference.registry import method_name
from spikeising.inference.settings import method_settings

# A prior shrinks a short epoch's couplings more than a long one's, so it must be weak.
REPLAY_L2 = 0.4
_WEAK_L2 = (0.1, 1.0)

_CALIBRATED_AT_DEFAULTS = ("mean_field", "bethe", "trw", "boltzmann")


def why_uncalibrated(method: Method) -> str | None:
    """Why a method's verdicts cannot be trusted, or None if they can."""
    name = method_name(method)
    if isinstance(method, Pseudolikelihood):
        is_weak = isinstance(method.l2, int | float) and _WEAK_L2[0] <= method.l2 <= _WEAK_L2[1]
        if is_weak and not method.l1 and method.graph is None:
            return None
        return (
            f"pseudo-likelihood is calibrated only with l2 from {_WEAK_L2[0]:g} to "
            f"{_WEAK_L2[1]:g}, no l1 and no graph"
        )
    if name not in _CALIBRATED_AT_DEFAULTS:
        return f"the rate of false positives with {name} has not been shown to be safe"
    if method_settings(method) != method_settings(ISING.methods[name]()):
        return f"{name} is calibrated only with its default settings"
    return None
