"""The model families, and through them every method."""

from collections.abc import Mapping, Sequence
from typing import Any

from spikeising.errors import InputError
from spikeising.inference.family import Family
from spikeising.inference.gaussian.family import GAUSSIAN
from spikeising.inference.ising.family import ISING
from spikeising.inference.ising.pseudolikelihood import DEFAULT_L2, Pseudolikelihood
from spikeising.inference.k_pairwise.learning import K_PAIRWISE
from spikeising.inference.kinetic.family import KINETIC
from spikeising.inference.method import Method, RecordedMethod
from spikeising.inference.potts.family import POTTS
from spikeising.inference.settings import graph_from_plain_data

# A method's bare name means that of the first family of 0/1 states that has it.
FAMILIES = [ISING, K_PAIRWISE, KINETIC, POTTS, GAUSSIAN]
# Those whose models give every 0/1 state an energy.
ENERGY_FAMILIES = (ISING, K_PAIRWISE)


def as_method(method: str | Method, default_l2: float | None = DEFAULT_L2) -> Method:
    """Look a name up, or check a settings object. `default_l2` is for pseudo-likelihood."""
    if isinstance(method, type):
        raise InputError(f"Pass an instance of the method: {method.__name__}(), with brackets.")
    if not isinstance(method, Method):
        of_states = (each for each in FAMILIES if each.checked is ISING.checked)
        family = next((each for each in of_states if each.method_called(method)), ISING)
        method = family.method(method)
    if isinstance(method, Pseudolikelihood) and default_l2 is not None:
        return method.with_default(default_l2)
    return method


def as_ising_method(
    method: str | Method,
    default_l2: float | None = DEFAULT_L2,
    families: Sequence[Family] = (ISING,),
) -> Method:
    """`as_method`, for analyses that need an Ising model, or one of some `families`."""
    found = as_method(method, default_l2)
    if (family := family_of(found)) not in families:
        raise InputError(f"{method!r} fits a {family.name} model, and this needs an Ising model.")
    return found


def family_of(method: Method) -> Family:
    """The family that lists a method. A lab's own method is for the Ising model."""
    return next((each for each in FAMILIES if isinstance(method, (*each.methods.values(),))), ISING)


def family_called(name: str) -> Family:
    """The family of a saved fit."""
    for family in FAMILIES:
        if family.name == name:
            return family
    raise InputError(f"This is a fit of the model family {name!r}, which is not registered here.")


def method_name(method: Method) -> str:
    """A built-in method's name, or another one's full class name."""
    return family_of(method).name_of(method)


def restore_method(family: Family, name: str, settings: Mapping[str, Any]) -> Method:
    """The inverse of `method_name` and `method_settings`."""
    if name not in family.methods:
        return RecordedMethod(name, settings)
    if settings.get("graph") is not None:
        settings = {**settings, "graph": graph_from_plain_data(settings["graph"])}
    return family.method(name, **settings)
