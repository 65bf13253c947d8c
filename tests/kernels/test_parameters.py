import numpy as np
import pytest

from kernelreg import InputError, between, choice, integer, nonnegative, positive


@pytest.mark.parametrize(
    ("parameter", "good", "bad"),
    [
        (positive(1), [1e-300, 2, np.float32(3)], [0, -1, np.nan, np.inf, True, "1", None]),
        (nonnegative(1), [0], [-1e-9]),
        (between(1, 0, 2), [0, 2], [2.1]),
        (integer(2), [1, 3.0, np.int8(4)], [0, 1.5, 10**400]),
        (choice("a", None), ["a", None], ["b", ["a"]]),
    ],
)
def test_a_range_takes_its_own_values_and_no_others(parameter, good, bad):
    assert [parameter.check(value, "p") for value in good] == good
    for value in bad:
        with pytest.raises(InputError, match="p must be"):
            parameter.check(value, "p")
