import numpy as np
import pytest
from scipy.sparse import csr_array

from kernelreg import Domain, InputError, strings
from kernelreg.data.domains import Vectors, as_domain


@pytest.mark.parametrize("form", [np.array, csr_array])
@pytest.mark.parametrize(
    ("domain", "bad"),
    [
        (Vectors(), np.nan),
        (Vectors(), np.inf),
        (Vectors("nonnegative"), -1),
        (Vectors("unit_interval"), 1.5),
        (Vectors("binary"), 0.5),
        (Vectors(columns=((1, "binary"),)), 2),
    ],
)
def test_a_value_outside_the_domain_names_its_row_and_column(domain, bad, form):
    table = np.array([[0.0, 1], [0, 0], [1, 1]])
    assert domain.check(form(table)).shape == (3, 2)
    table[2, 1] = bad
    with pytest.raises(InputError, match=r"Row 2 has .* in column 1"):
        domain.check(form(table))


@pytest.mark.parametrize(
    ("domain", "good", "bad"),
    [
        ("string", "", 3),
        (strings("AC"), "CA", "AN"),
        (strings(min_length=2, max_length=3), "abc", "a"),
        ("set", [1, 1], "ab"),
        ("series", [1], []),
        ("series", [1, 2], [1, np.nan, 3]),
        (Domain("even", accepts=lambda n: n % 2 == 0), 2, 3),
    ],
)
def test_a_sample_outside_the_domain_names_its_row(domain, good, bad):
    assert len(as_domain(domain).check([good, good])) == 2
    with pytest.raises(InputError, match="Row 1 "):
        as_domain(domain).check([good, bad])


def test_domains_combine_to_what_both_accept():
    assert (Vectors("nonnegative") & Vectors("binary", dim=3)).details == "binary, dim 3"
    assert (strings("ACG") & strings("CGT", max_length=5)).details == "string, alphabet CG, max_length 5"
    with pytest.raises(InputError, match="cannot be combined"):
        Vectors() & strings()
