import pytest

from spikeising.errors import InputError, option, using_interface


@pytest.mark.parametrize(
    ("arguments", "python", "command_line"),
    [
        (["method", "boltzmann"], "method='boltzmann'", "--method boltzmann"),
        (["time_unit"], "time_unit=", "--time-unit"),
        (["min_spikes", 0], "min_spikes=0", "--min-spikes 0"),
        (["sampling_rate", 1], "sampling_rate=1", "--sampling-rate 1"),
        (["counts", True], "counts=True", "--counts"),
        (["mask_electrodes", False], "mask_electrodes=False", "--no-mask-electrodes"),
        (["variable", "spikes{3}"], "variable='spikes{3}'", "--variable 'spikes{3}'"),
    ],
)
def test_an_option_is_spelt_for_the_interface(arguments, python, command_line):
    with using_interface("command line"):
        assert option(*arguments) == command_line
    assert option(*arguments) == python


def test_an_error_restores_pythons_spelling():
    with pytest.raises(InputError, match="--epochs"), using_interface("command line"):
        raise InputError(option("epochs"))
    assert option("epochs") == "epochs="
