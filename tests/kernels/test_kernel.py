"""The contract of Kernel, and of kernels made of functions."""

import pickle
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

import kernelreg
from kernelreg import InputError, Kernel, KernelregError, Radial, choice, integer, positive
from kernelreg.registry.specs import parse
from tests.builtin.samples import samples

X = samples("real")


class HeavyTail(Radial):
    """1 / (1 + γ r²)."""

    gamma: float = positive(1.0, from_data=kernelreg.inverse_variance)
    power: int = integer(1, high=3)
    mode: str = choice("a", "b")

    @cached_property
    def rate(self):
        return self.gamma

    def profile(self, r2):
        return (1 + self.rate * r2) ** -self.power


@kernelreg.kernel(feature_map=lambda x, *, scale: scale**0.5 * x)
def scaled_dot(x, y, *, scale=positive(2.0), unused="text"):  # noqa: B008
    """A multiple of x·y."""
    return scale * x @ y


def test_a_subclass_declares_its_name_and_parameters():
    k = HeavyTail(power=2)
    assert (k.name, k.description) == ("heavy_tail", "1 / (1 + γ r²).")
    assert (k.params, k.given) == ({"gamma": "scale", "power": 2, "mode": "a"}, {"power": 2})
    assert repr(k) == "heavy_tail(power=2, mode='a')"
    assert k([0], [1]) == 0.25


@pytest.mark.parametrize(
    "params",
    [{"gamma": bad} for bad in (0, -1, np.nan, np.inf, "auto", True, None, [1])]
    + [{"power": 1.5}, {"power": 4}, {"mode": "c"}],
)
def test_a_bad_value_names_the_parameter(params):
    with pytest.raises(InputError, match=f"{next(iter(params))} of heavy_tail must be"):
        HeavyTail(**params)


def test_a_misspelt_parameter_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'gamma'"):
        HeavyTail(gama=1)


def test_kernels_are_immutable_values():
    k = HeavyTail(gamma=1)
    assert k([0], [1]) == 0.5
    with pytest.raises(AttributeError, match="with_params"):
        k.gamma = 3
    assert k.with_params(gamma=3)([0], [1]) == 0.25
    assert len({k, HeavyTail(gamma=1.0), HeavyTail(gamma=3)}) == 2


def test_fit_sets_only_what_was_left_unset():
    assert HeavyTail().fit(X).gamma == pytest.approx(1 / (5 * X.var()))
    assert HeavyTail(gamma=3).fit(X).gamma == 3
    assert HeavyTail(gamma=3).with_params(gamma="scale").fit(X) == HeavyTail().fit(X)
    assert HeavyTail().fit(np.full((4, 2), 0.1)).gamma == 1


def test_state_is_frozen_and_dropped_with_the_parameters_that_led_to_it():
    k = HeavyTail().with_state(centre=[1, 2])
    with pytest.raises(ValueError, match="read-only"):
        k.state["centre"][0] = 0
    assert k != HeavyTail()
    assert not k.with_params(power=2).state


def test_a_function_gives_every_form():
    k = scaled_dot.with_params(scale=3)
    assert (repr(k), k.description) == ("scaled_dot(scale=3, unused='text')", "A multiple of x·y.")
    for rows in (X, X.tolist(), csr_array(X)):
        assert_allclose(k.gram(rows), 3 * X @ X.T)
        assert_allclose(k.diag(rows), 3 * (X**2).sum(axis=1))
        assert_allclose(k.features(rows), 3**0.5 * X)


def test_a_function_has_its_parameters_as_attributes():
    assert (scaled_dot.scale, scaled_dot.with_params(scale=3).scale) == (2, 3)


def test_a_frozen_dataclass_keeps_its_fields_as_parameters():
    @dataclass(frozen=True)
    class Bell(Radial):
        gamma: float = 1.0
        height: float = 1.0

        def profile(self, r2):
            return self.height * np.exp(-self.gamma * r2)

    assert Bell(3, 2).with_params(gamma=5).params == {"gamma": 5, "height": 2}


def test_another_formula_does_not_inherit_random_frequencies():
    class Changed(type(kernelreg.get_kernel("rbf"))):
        def profile(self, r2):
            return 1 / (1 + r2)

    with pytest.raises(InputError, match="shift-invariant"):
        kernelreg.fourier(Changed()).fit(X)


def test_a_function_may_name_its_parameters_freely():
    k = kernelreg.kernel(lambda x, y, *, func=1, block=1, name=1: func * block * name)
    assert k.with_params(func=2, block=3, name=5).gram([[0]]) == 30


def test_a_decorated_function_pickles():
    assert pickle.loads(pickle.dumps(2 * scaled_dot.with_params(scale=3)))([1], [5]) == 30


def test_prepare_runs_once_a_sample():
    seen = []
    k = kernelreg.kernel(lambda a, b: len(a & b), domain="string", prepare=lambda s: seen.append(s) or set(s))
    assert k.gram(["ab", "bc"] * 200)[-2:, :2].tolist() == [[2, 1], [1, 2]]
    assert len(seen) == 400


def test_a_large_gram_matrix_is_put_together_from_tiles():
    A, B = samples("real", 700), samples("real", 300, seed=1)
    assert_allclose(kernelreg.kernel(lambda A, B: A @ B.T, block=True).gram(A, B), A @ B.T, atol=1e-13)


def test_an_array_parameter_travels_beside_the_spec():
    k = kernelreg.kernel(lambda x, y, *, w=np.ones(2), f=abs: f(w) @ (x * y), name="my-kernel")  # noqa: B008
    changed = 2 * k.with_params(w=[2, 5])
    assert parse(repr(changed), {"my-kernel": k}.get).with_arrays(changed.arrays)([1, 1], [1, 1]) == 14


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: Kernel()([1], [1]), "must define"),
        (lambda: HeavyTail().features(X), "no feature map"),
        (lambda: HeavyTail().gram(X, X[:, :2]), "5 columns"),
        (lambda: HeavyTail()([1, 2], [1]), "2 columns"),
        (lambda: scaled_dot([1, 2], [1]), "2 columns"),
        (lambda: type("K", (Kernel,), {"nodes": 3, "__annotations__": {"nodes": int}}), "'nodes'"),
        (lambda: HeavyTail().fit(X[:0]), "at least one sample"),
        (lambda: kernelreg.get_kernel("spectrum")("a", 1), "An argument of spectrum is of type int"),
        (lambda: kernelreg.kernel("real"), "takes a function"),
        (lambda: kernelreg.kernel(lambda x, y, *, a: a), "needs a default"),
        (lambda: kernelreg.kernel(lambda a, b: (a * b).sum(), block=True).gram(X), r"kernelreg\.kernel\(f\)"),
    ],
)
def test_misuse_says_what_is_wrong(misuse, message):
    with pytest.raises(KernelregError, match=message):
        misuse()
