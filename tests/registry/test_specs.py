import pytest

import kernelreg
from kernelreg import InputError, get_kernel
from kernelreg.registry.specs import parse

rbf, linear = get_kernel("rbf"), get_kernel("linear")
anything = kernelreg.kernel(lambda x, y, *, value=None: 0, name="anything")


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (" rbf() ", rbf),
        ("rbf(gamma=.5) + 0.3*linear", rbf.with_params(gamma=0.5) + 0.3 * linear),
        ("(1 + linear)**2 * rbf * 2", (linear + 1) ** 2 * rbf * 2),
        ("on(rbf, columns=range(2, 9))", kernelreg.on(rbf, slice(2, 9))),
        ("nystroem(exp(linear), 5, seed=1)", kernelreg.nystroem(kernelreg.exp(linear), rank=5, seed=1)),
        ("+".join(["rbf"] * 100), sum([rbf] * 100)),
    ],
    ids=range(6),
)
def test_a_spec_means_what_python_would(spec, expected):
    assert get_kernel(spec) == expected == get_kernel(repr(expected))


@pytest.mark.parametrize(
    "value", [-1e-300, 0.1 + 0.2, 2.0, -float("inf"), "a'\n", None, [1, (2.0,)], {"a": True}]
)
def test_values_survive_the_round_trip(value):
    parsed = parse(repr(anything.with_params(value=value)), lambda name: anything)
    assert repr(parsed.params["value"]) == repr(value)


@pytest.mark.parametrize("name", ["my_package.overlap", "rbf-1e-3", "lambda", "two words"])
def test_any_name_can_be_written(name):
    named = anything.renamed(name)
    assert parse(repr(2 * named), {name: named}.__getitem__) == 2 * named


@pytest.mark.parametrize(
    "spec",
    [
        *(
            "",
            "3",
            "2*3",
            "2**rbf",
            "rbf**rbf",
            "9**9**9",
            "rbf - linear",
            "-rbf",
            "rbf / 2",
            "rbf(",
            "rbf\0",
        ),
        *(
            "rbf(1)",
            "rbf(gamma=1, gamma=2)",
            "rbf(**{})",
            "rbf(gamma=1/2)",
            "rbf(gamma=scale)",
            "rbf(gamma=1j)",
        ),
        *("rbf.__class__", "rbf().gram", "rbf[0]", "[rbf]", "lambda: rbf", "rbf; rbf", "rbf + print(1)"),
        *("rbf(gamma=f'{1}')", "rbf(gamma=[x for x in ()])", "rbf if 1 else linear", "rbf(gamma={**{}})"),
        *("clip", "on(rbf)", "exp(rbf, 2)", "exp(2)", "clip(rbf, size=2)", "on(rbf, range(1, 2, 0))"),
        *(" " * 10**6 + "rbf", "+".join(["rbf"] * 101), "+".join(["rbf"] * 10_000), "rbf" + "*2" * 50),
        *("exp(" * 21 + "rbf" + ")" * 21, "(" * 9999 + "rbf" + ")" * 9999, "-" * 40_000 + "rbf"),
        "rbf(gamma=" + "[" * 99 + "]" * 99 + ")",
    ],
    ids=lambda spec: ascii(spec[:30]),
)
def test_anything_else_is_refused_before_a_name_is_looked_up(spec):
    with pytest.raises(InputError) as refusal:
        parse(spec, pytest.fail)
    assert len(str(refusal.value)) < 250
