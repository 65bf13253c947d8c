"""Random functions of two samples, as Python source."""

import math

import numpy as np

OF_ONE = [
    "{v}",
    "{v}",
    "{v}",
    "abs({v})",
    "np.sort({v})",
    "W * {v}",
    "({v} > {v}.mean()) * 1.0",
    "np.tanh({v})",
]
OF_ONE += ["M @ {v}", "{v} / (1 + np.linalg.norm({v}))", "np.argsort({v})", "{v}[::-1]", "np.maximum({v}, 0)"]
TERMS = ["({a} - {b}) ** 2", "abs({a} - {b})", "{a} * {b}", "np.minimum({a}, {b})", "W * ({a} - {b}) ** 2"]
TERMS += ["{a} == {b}", "abs({a} - {b}) <= 0.3", "({a} > 0) & ({b} > 0)", "({a} > 0) != ({b} > 0)"]
TERMS += [
    "np.cos({a} - {b})",
    "np.exp(-(({a} - {b}) ** 2))",
    "abs({a} - {b}) ** 1.3",
    "np.log1p(abs({a} * {b}))",
]
TERMS += ["np.where({a} + {b} > 0, ({a} - {b}) ** 2 / (1 + abs({a} + {b})), 0)", "(({a} - {b}) / W) ** 2"]
REDUCTIONS = ["np.sum({})", "np.sum({})", "np.mean({})", "sum({})", "np.max({})", "np.prod(1 + 0.1 * ({}))"]
REDUCTIONS += ["sum(t for t in {})"]
OF_NUMBERS = [
    "math.exp(-abs({0}) / 9)",
    "1 / (1 + abs({0}))",
    "abs({0}) ** 1.7",
    "({0} + {1})",
    "({0} * {1})",
]
OF_NUMBERS += [
    "({0} if {1} < 2 else 0.5)",
    "max({0}, 0.3)",
    "math.sin({0} / 9)",
    "(1.0 if {0} == 0 else {1})",
]
OF_NUMBERS += [
    "({0} * (x[0] == y[0]))",
    "({0} - x[1] * y[2])",
    "({0} if x[0] > 0.5 else {1})",
    "math.sqrt(abs({0}))",
]


def source(rng, depth=2):
    if depth and rng.random() < 0.8:
        return rng.choice(OF_NUMBERS).format(source(rng, depth - 1), source(rng, depth - 1))
    quantity = rng.choice(OF_ONE)
    term = rng.choice(TERMS).format(a=f"({quantity.format(v='x')})", b=f"({quantity.format(v='y')})")
    return f"float({rng.choice(REDUCTIONS).format(term)})"


def function(text, width):
    rng = np.random.default_rng(width)
    names = {
        "np": np,
        "math": math,
        "W": rng.uniform(0.5, 2, width),
        "M": rng.normal(size=(width, width)) / width,
    }
    return eval(f"lambda x, y: {text}", names | {"__name__": "generated"})
