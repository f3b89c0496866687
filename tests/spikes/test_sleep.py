"""The names that laboratories give to sleep states."""

import pytest

from spikeising.spikes.behaviour.sleep import sleep_state_called


@pytest.mark.parametrize(
    ("name", "state"),
    [("NREMS", "NREM"), ("REMS", "REM"), ("\uff37\uff41\uff4b\uff45", "wake")],
)
def test_abbreviations_and_full_width_letters_name_their_state(name, state):
    assert sleep_state_called(name, [name]) == state
