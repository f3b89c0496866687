"""What a model family is: a kind of model, the data that it describes, and its methods."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from spikeising._arrays import Floats
from spikeising.errors import InputError, listing
from spikeising.inference.method import Method, RecordedMethod
from spikeising.inference.unusable_units import constant_units, repeated_units
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.binned.states import States
from spikeising.spikes.units import UnitId


def _binary(data: Any) -> States | Moments:
    if not isinstance(data, States | Moments):
        raise InputError(
            f"Expected States or Moments, not {type(data).__name__}. Use si.binarize on a "
            "recording, or si.States.from_array on a bins × units matrix. For counts, use "
            "si.fit_potts or si.fit_gaussian."
        )
    return data


@dataclass(frozen=True, eq=False)
class Family:
    """A kind of model, and how to fit it. The defaults suit any model of 0/1 states.

    Attributes
    ----------
    name : str
    model : subclass of Model
    parameters : tuple of str
        The variables of ``model.to_xarray()`` that are saved. With the unit ids after them, they
        are the model's arguments.
    methods : mapping of name to a class of settings
    checked : callable
        Turns what a user gave into the data that the methods take, or refuses it.
    constant_units, repeated_units : callable
        The units of some data that cannot be fitted, each with the reason.
    describe : callable, optional
        Variables about the data, for ``fit.to_xarray()``.
    fisher_variance : callable, optional
        The least variance of each coupling, for methods that give no uncertainty of their own.
    """

    name: str
    model: Any
    parameters: tuple[str, ...]
    methods: Mapping[str, type[Any]]
    checked: Callable[[Any], Any] = _binary
    constant_units: Callable[[Any], dict[UnitId, str]] = constant_units
    repeated_units: Callable[[Any], dict[UnitId, str]] = repeated_units
    describe: Callable[[Any], Mapping[str, Any]] | None = None
    fisher_variance: Callable[[Any, np.random.Generator], Floats] | None = None

    def method_called(self, name: Any) -> type[Any] | None:
        """The class of a method, ignoring case and punctuation in its name."""
        return {_letters(own): kind for own, kind in self.methods.items()}.get(_letters(str(name)))

    def method(self, name: Any, **settings: Any) -> Method:
        """A method by name, with these settings."""
        if (kind := self.method_called(name)) is None:
            raise InputError(f"Unknown method {name!r}. Use one of {listing(self.methods, 20)}.")
        known = [field.name for field in fields(kind)]
        if unknown := settings.keys() - known:
            raise InputError(f"{name} has no setting {listing(unknown)}. It has {listing(known)}.")
        method: Method = kind(**settings)
        return method

    def name_of(self, method: Method) -> str:
        """A method's name among the `methods`, or else its full class name."""
        if isinstance(method, RecordedMethod):
            return method.name
        kind, names = type(method), {kind: name for name, kind in self.methods.items()}
        return names.get(kind, f"{kind.__module__}.{kind.__qualname__}")

    def __repr__(self) -> str:
        return f"<Family: {self.name}>"


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))
