from itertools import combinations, permutations, product

import numpy as np
import pytest

from spikeising.models.pairs import Pairs

IDS = ("a", "b", "c", "d")


@pytest.mark.parametrize(("directed", "choose"), [(False, combinations), (True, permutations)])
@pytest.mark.parametrize("n_states", [None, 3])
def test_each_coupling_is_listed_once_under_its_label(directed, choose, n_states):
    pairs = Pairs(IDS, directed, n_states)
    states = list(product((1, 2), repeat=2)) if n_states else [()]
    expected = [(*units, *each) for units in choose(IDS, 2) for each in states]
    assert list(pairs.labels.itertuples(index=False, name=None)) == expected
    values = np.arange(1.0, len(pairs) + 1)
    full = pairs.full(values)
    for value, (i, j, *each) in zip(values, expected, strict=True):
        assert full[IDS.index(i), IDS.index(j), *each] == value
        assert (full[IDS.index(j), IDS.index(i), *each[::-1]] == value) != directed
    np.testing.assert_array_equal(pairs.listed(full), values)


def test_masks_add_up_and_leave_the_list_as_it_is():
    first, second = (Pairs(IDS).full(np.arange(6) == k) for k in (0, 5))
    pairs, matrix = Pairs(IDS).without(first).without(second), Pairs(IDS).full(np.arange(6))
    assert pairs.counted(matrix).tolist() == [1, 2, 3, 4]
    assert pairs.listed(matrix).tolist() == [0, 1, 2, 3, 4, 5]
