"""Kernels whose verdict is known from theory, as (name, function, domain, dim, verdict, feature map)."""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

import kernelreg


class Case(NamedTuple):
    name: str
    k: Any
    domain: Any
    dim: int | None
    verdict: str
    feature_map: Any

    @property
    def kernel(self):
        options = {"domain": self.domain, "dim": self.dim, "feature_map": self.feature_map}
        return kernelreg.kernel(self.k, name=self.name, **options)


CASES = []


def add(verdict, domain="real", dim=None, **kernels):
    for name, k in kernels.items():
        k, feature_map = k if isinstance(k, tuple) else (k, None)
        CASES.append(Case(name, k, domain, dim, verdict, feature_map))


def r(x, y):
    return math.dist(x.tolist(), y.tolist())


def radial(profile):
    return lambda x, y: profile(r(x, y))


def dot(profile):
    return lambda x, y: profile(float(x @ y))


def gauss(x, y):
    return math.exp(-(r(x, y) ** 2))


def single(x):
    return x.astype(np.float32)


def angle(x, y):
    size = math.sqrt((x @ x) * (y @ y))
    return math.acos(max(-1, min(1, x @ y / size))) if size else math.pi / 2


def expanded(x, y):
    return x @ x + y @ y - 2 * (x @ y)


def ratio(above, below, otherwise=0.0):
    return above / below if below else otherwise


def common_length(s, t, contiguous):
    best, row = 0, [0] * (len(t) + 1)
    for a in s:
        new = [0]
        for j, b in enumerate(t):
            new.append(row[j] + 1 if a == b else 0 if contiguous else max(row[j + 1], new[j]))
        best, row = max(best, *new), new
    return best


def edit_distance(s, t):
    row = list(range(len(t) + 1))
    for a in s:
        new = [row[0] + 1]
        for j, b in enumerate(t):
            new.append(min(row[j] + (a != b), row[j + 1] + 1, new[j] + 1))
        row = new
    return row[-1]


def letters(s, t):
    return sum(n * t.count(letter) for letter, n in Counter(s).items())


def letter_cosine(s, t, sqrt=math.sqrt):
    return ratio(letters(s, t), sqrt(letters(s, s)) * sqrt(letters(t, t)))


def hausdorff(x, y):
    gaps = np.abs(x[:, None] - y)
    return max(gaps.min(axis=0).max(), gaps.min(axis=1).max())


def moments(x):
    return np.array([1, x.mean(), x.std(), x.max()])


def degrees(graph):
    return np.bincount([min(degree, 5) for _, degree in graph.degree], minlength=6)


def squares(x):
    return np.outer(x, x).ravel()


chance = np.random.default_rng(0)

add(
    "valid",
    matern=radial(lambda d: (1 + d) * math.exp(-d)),
    cauchy_narrow=radial(lambda d: 1 / (1 + 1e8 * d * d)),
    root_exponent=radial(lambda d: math.exp(-(d**0.1))),
    white_noise=lambda x, y: gauss(x, y) + 0.1 * np.array_equal(x, y),
    zero=lambda x, y: 0,
    constant=(lambda x, y: 4.0, lambda x: [2.0]),
    huge_offset=lambda x, y: 1e9 + gauss(x, y),
    tiny=lambda x, y: 1e-200 * gauss(x, y),
    exponential=dot(math.exp),
    exponential_numpy=dot(np.exp),
    exponential_remainder=dot(lambda t: math.exp(t) - 1 - t),
    hyperbolic=dot(lambda t: math.cosh(t) - 1),
    degree_forty=dot(lambda t: (1 + t) ** 40),
    normalised_exponential=lambda x, y: math.exp(x @ y) / math.sqrt(math.exp(x @ x) * math.exp(y @ y)),
    factored_gaussian=lambda x, y: np.exp(-x @ x) * np.exp(2 * x @ y) * np.exp(-y @ y),
    laplace_expanded=lambda x, y: math.exp(-math.sqrt(max(0, expanded(x, y)))),
    arc_cosine=lambda x, y: 1 - angle(x, y) / math.pi,
    arc_sine=lambda x, y: math.asin(2 * (x @ y) / math.sqrt((1 + 2 * x @ x) * (1 + 2 * y @ y))),
    fractional_brownian=lambda x, y: r(x, 0 * x) ** 1.5 + r(y, 0 * y) ** 1.5 - r(x, y) ** 1.5,
    brownian_far_origin=lambda x, y: r(x, 0 * x + 1e4) + r(y, 0 * y + 1e4) - r(x, y),
    periodic=lambda x, y: math.exp(-(np.sin(7 * (x - y)) ** 2).sum()),
    cosine_wave=lambda x, y: math.cos(1e3 * (x - y).sum()),
    same_cell=lambda x, y: np.array_equal(np.floor(x), np.floor(y)),
    rounded_inputs=lambda x, y: gauss(x.round(2), y.round(2)),
    single_expanded=lambda x, y: float(np.exp(-expanded(single(x), single(y)))),
    single_cubic=lambda x, y: float((1 + single(x) @ single(y)) ** 3),
    single_very_wide=lambda x, y: 0.7 * float(np.float32(math.exp(-1e-9 * r(x, y) ** 2))),
    single_plus_double=lambda x, y: float(np.float32(gauss(x / 50, y / 50))) + 1e-3 * (x @ y),
    single_cancelling=lambda x, y: float((1 + single(x) @ single(y)) ** 2 - 1),
    single_map=(dot(lambda t: t * t), lambda x: squares(single(x))),
    rescaled_single_map=(dot(lambda t: 2 * t), lambda x: 2**0.5 * single(x).astype(float)),
    wave_map=(lambda x, y: np.cos(x - y).sum(), lambda x: np.append(np.cos(x), np.sin(x))),
)
add("valid", dim=1, cosine_1d=radial(math.cos), sinc=radial(lambda d: np.sinc(d)))
add("valid", dim=2, chebyshev_2d=lambda x, y: math.exp(-np.abs(x - y).max()))
add("valid", dim=2, askey_2d=radial(lambda d: max(0, 1 - d) ** 1.5))
add("valid", dim=3, wendland_3d=radial(lambda d: max(0, 1 - d) ** 4 * (4 * d + 1)))
add(
    "valid",
    "nonnegative",
    hellinger=(lambda x, y: np.sqrt(x * y).sum(), np.sqrt),
    harmonic=lambda x, y: (2 * x * y / np.maximum(x + y, 1e-300)).sum(),
    min_over_max=lambda x, y: ratio(np.minimum(x, y).sum(), np.maximum(x, y).sum(), 1.0),
    hilbert=lambda x, y: 1 / (1 + x.sum() + y.sum()),
)
add("valid", "unit_interval", geometric=lambda x, y: np.prod(1 / (1.01 - x * y)))
add("valid", "unit_interval", 1, green=lambda x, y: 1 - max(x[0], y[0]))
add(
    "valid",
    "binary",
    matching=(lambda x, y: np.mean(x == y), lambda x: np.append(x, 1 - x) / len(x) ** 0.5),
    dice_single=lambda x, y: 0.3 * float(np.float32(ratio(2 * x @ y, x.sum() + y.sum(), 1.0))),
    conjunctions=dot(lambda t: 2**t),
)
add(
    "valid",
    "string",
    prefix=lambda s, t: sum(s[: i + 1] == t[: i + 1] for i in range(min(len(s), len(t)))),
    equal=lambda s, t: s == t,
    letter_cosine=letter_cosine,
    letter_cosine_single=lambda s, t: letter_cosine(s, t, lambda n: np.sqrt(np.float32(n))),
    shared_words=lambda s, t: len(set(s.split()) & set(t.split())),
    exponential_letters=lambda s, t: math.exp(letters(s, t)),
)
add("valid", kernelreg.strings("AC", 4, 4), aligned=lambda s, t: sum(s[i] == t[i] for i in range(4)))
add(
    "valid",
    "set",
    shared_subsets=lambda a, b: 2 ** len(a & b),
    braun_blanquet=lambda a, b: ratio(len(a & b), max(len(a), len(b))),
    set_hamming=lambda a, b: math.exp(-0.01 * len(a ^ b)),
)
add(
    "valid",
    "series",
    moments=(lambda x, y: moments(x) @ moments(y), moments),
    padded=lambda x, y: x[: len(y)] @ y[: len(x)],
    series_single=lambda x, y: float(np.exp(-((single(x)[:, None] - single(y)) ** 2)).mean()),
)
add("valid", "graph", degree_counts=(lambda g, h: degrees(g) @ degrees(h), degrees))
DIVISORS = kernelreg.Domain("whole numbers", examples=range(1, 40))
add("valid", DIVISORS, greatest_divisor=math.gcd)

add(
    "not_psd",
    exponent_barely_above_two=radial(lambda d: math.exp(-(d**2.001))),
    generalised_cauchy=radial(lambda d: 1 / (1 + d**2.2)),
    box=radial(lambda d: float(d < 3e-3)),
    sech_of_square=radial(lambda d: 1 / math.cosh(min(d * d, 700))),
    triweight=radial(lambda d: max(0, 1 - d * d) ** 3),
    smooth_bump=radial(lambda d: max(0, 1 - d * d) ** 8),
    gaussian_cut_late=radial(lambda d: math.exp(-d * d) * (d < 3.5)),
    gaussian_floored=radial(lambda d: max(1e-3, math.exp(-d * d))),
    gaussian_capped=radial(lambda d: min(0.999, math.exp(-d * d))),
    laplace_cut=radial(lambda d: math.exp(-d) * (d < 3)),
    three_decimals=lambda x, y: round(gauss(x, y), 3),
    six_decimals=lambda x, y: round(gauss(x, y), 6),
    diagonal_dent=lambda x, y: gauss(x, y) - 1e-6 * np.array_equal(x, y),
    fault_at_second_scale=radial(lambda d: 0.01 * math.exp(-d * d) + math.exp(-((d / 3e3) ** 3))),
    fault_at_tiny_scale=radial(lambda d: math.exp(-d * d) + 0.01 * math.exp(-((d / 1e-3) ** 4))),
    wave_in_any_width=radial(lambda d: np.sinc(d / math.pi)),
    damped_cosine=radial(lambda d: math.exp(-d) * math.cos(d)),
    spherical_in_any_width=radial(lambda d: 1 - 1.5 * min(d, 1) + 0.5 * min(d, 1) ** 3),
    manhattan_squared=lambda x, y: math.exp(-(np.abs(x - y).sum() ** 2)),
    absolute_dot=dot(abs),
    rectified_dot=dot(lambda t: max(t, 0)),
    softplus_dot=dot(lambda t: np.logaddexp(0, t)),
    fractional_degree=dot(lambda t: abs(1 + t) ** 2.5),
    weak_negative_square=dot(lambda t: 1 + t - 1e-6 * t * t),
    clipped_dot=dot(lambda t: min(t, 1e6)),
    minimum_of_reals=lambda x, y: np.minimum(x, y).prod(),
    minkowski=lambda x, y: x[:4] @ y[:4] - 1e-3 * (x[4:] @ y[4:]),
    hurst_above_one=lambda x, y: r(x, 0 * x) ** 2.1 + r(y, 0 * y) ** 2.1 - r(x, y) ** 2.1,
    local_width=lambda x, y: math.exp(-(r(x, y) ** 2) / (1 + (x @ x + y @ y) ** 2)),
    single_tanh=lambda x, y: float(np.tanh(single(x) @ single(y))),
    negative_cubed_distance=radial(lambda d: -(d**3)),
    huge_and_wrong=radial(lambda d: 1e30 * math.exp(-(d**3))),
)
add("not_psd", dim=1, askey_below_one=radial(lambda d: max(0, 1 - d) ** 0.9))
add("not_psd", dim=2, cone_2d=radial(lambda d: max(0, 1 - d / 37)), cosine_2d=radial(math.cos))
add("not_psd", dim=2, askey_weak_2d=radial(lambda d: max(0, 1 - d) ** 1.2))
add("not_psd", dim=3, cone_3d=radial(lambda d: max(0, 1 - d)))
add("not_psd", dim=3, circular_3d=radial(lambda d: math.acos(min(d, 1)) - d * max(0, 1 - d * d) ** 0.5))
add("not_psd", dim=3, gaussian_difference_3d=lambda x, y: gauss(x, y) - 0.45 * gauss(x, y) ** 0.5)
add("not_psd", dim=3, geodesic_gaussian=lambda x, y: math.exp(-(angle(x, y) ** 2) / 4))
add("not_psd", dim=3, cube_norm=lambda x, y: math.exp(-math.cbrt(sum(abs(d) ** 3 for d in (x - y).tolist()))))
add("not_psd", dim=4, wave_4d=radial(lambda d: np.sinc(d)))
add("not_psd", dim=40, chebyshev_40d=lambda x, y: math.exp(-np.abs(x - y).max()))
add(
    "not_psd",
    "nonnegative",
    maximum=lambda x, y: np.maximum(x, y).sum(),
    root_of_dot=dot(math.sqrt),
    least_product=lambda x, y: (x * y).min(),
    logarithm_of_dot=dot(math.log1p),
)
add("not_psd", "unit_interval", lukasiewicz=lambda x, y: np.maximum(x + y - 1, 0).sum())
add(
    "not_psd",
    "unit_interval",
    near_one=lambda x, y: x @ y - 20 * (max(0, x[0] - 0.95) * max(0, y[0] - 0.95)) ** 0.5,
)
add(
    "not_psd",
    "binary",
    any_shared=dot(lambda t: float(t > 0)),
    hamming_squared=lambda x, y: math.exp(-0.05 * np.sum(x != y) ** 2),
    wraps_at_256=lambda x, y: float(x.astype(np.uint8) @ y.astype(np.uint8)),
    capped_count=dot(lambda t: min(t, 5)),
    kulczynski=lambda x, y: ratio(x @ y, x.sum()) + ratio(x @ y, y.sum()),
)
add(
    "not_psd",
    "string",
    common_subsequence=lambda s, t: common_length(s, t, False),
    common_substring=lambda s, t: common_length(s, t, True),
    laplace_on_edits=lambda s, t: math.exp(-0.3 * edit_distance(s, t)),
    edit_similarity=lambda s, t: 1 - ratio(edit_distance(s, t), max(len(s), len(t))),
    contains=lambda s, t: s in t or t in s,
    rare_letters=lambda s, t: letters(s, t) + 2 * (s.count("W") * t.count("y") + s.count("y") * t.count("W")),
    close_in_length=lambda s, t: abs(len(s) - len(t)) < 30,
)
add(
    "not_psd",
    "set",
    sets_meet=lambda a, b: bool(a & b),
    union_size=lambda a, b: len(a | b),
    root_of_shared=lambda a, b: len(a & b) ** 0.5,
    capped_shared=lambda a, b: min(len(a & b), 20),
    empty_matches_all=lambda a, b: len(a & b) / len(a | b) if a and b else 1.0,
)
add(
    "not_psd",
    "series",
    hausdorff_gaussian=lambda x, y: math.exp(-(hausdorff(x, y) ** 2)),
    best_shift=lambda x, y: np.correlate(x, y, "full").max(),
    truncated=lambda x, y: gauss(x[: len(y)], y[: len(x)]),
)
add("not_psd", "graph", close_in_edges=lambda g, h: abs(g.size() - h.size()) <= 1)
add("not_psd", DIVISORS, least_multiple=math.lcm)

add(
    "conditionally_psd",
    negative_logarithm=radial(lambda d: -math.log1p(d)),
    negative_square=radial(lambda d: -d * d),
    negative_multiquadric=radial(lambda d: -math.hypot(d, 1)),
    offset_distance=radial(lambda d: 1e3 - d),
    shifted_linear=dot(lambda t: t - 1e-3),
    gaussian_less_a_little=lambda x, y: gauss(x, y) - 0.005,
    cauchy_less_a_little=radial(lambda d: 1 / (1 + d) - 0.02),
    additive_terms=lambda x, y: gauss(x, y) + 0.01 * (x[0] + y[0]),
    single_distance=lambda x, y: -float(np.linalg.norm(single(x) - single(y))),
)
add("conditionally_psd", "nonnegative", negative_maximum=lambda x, y: -np.maximum(x, y).sum())
add("conditionally_psd", "binary", negative_hamming=lambda x, y: 2 - np.sum(x != y))
add("conditionally_psd", "string", length_gap=lambda s, t: -abs(len(s) - len(t)))
add("conditionally_psd", "set", set_gap=lambda a, b: 10 - len(a ^ b))
add("conditionally_psd", "series", mean_gap=lambda x, y: -abs(x.mean() - y.mean()))
add("conditionally_psd", "graph", size_gap=lambda g, h: -abs(len(g) - len(h)))

add(
    "asymmetric",
    skew_of_a_billionth=lambda x, y: gauss(x, y) + 3e-9 * math.sin(x[-1] - y[-1]),
    skew_far_out=lambda x, y: x @ y + max(0, x[0] - 500) - max(0, y[0] - 500),
    skew_in_fifth_column=lambda x, y: x @ y + 1e-3 * (x[4:].sum() - y[4:].sum()),
    skew_at_zero=lambda x, y: gauss(x, y) + 0.1 * (int(x.any()) - int(y.any())),
    skew_close_up=lambda x, y: gauss(x, y) + 10 * (x[0] - y[0]) * math.exp(-1e8 * r(x, y) ** 2),
)
add("asymmetric", "binary", containment=lambda x, y: x @ y + 1e-3 * (x.sum() - y.sum()))
add("asymmetric", "string", matcher=lambda s, t: letters(s, t) + 1e-5 * ((s > t) - (s < t)))
add("asymmetric", "string", longer_first=lambda s, t: letters(s, t) + (len(s) > 100) - (len(t) > 100))
add("asymmetric", "set", size_bonus=lambda a, b: len(a & b) + 1e-6 * (len(a) - len(b)))
add("asymmetric", "series", first_value=lambda x, y: x.sum() * y.sum() + 1e-4 * (len(x) - len(y)))
add("asymmetric", "graph", node_bonus=lambda g, h: degrees(g) @ degrees(h) + len(g) - len(h))

add(
    "feature_map_mismatch",
    four_digit_root=(dot(lambda t: 2 * t), lambda x: 1.4142 * x),
    seven_digit_root=(dot(lambda t: 2 * t), lambda x: 1.414213 * x),
    missing_constant=(dot(lambda t: t + 1e-4), lambda x: x),
    clipped_map=(dot(float), lambda x: x.clip(-1e3, 1e3)),
    ten_columns_only=(dot(float), lambda x: x[:10]),
    sorted_map=(dot(float), np.sort),
    map_fails_at_zero=(lambda x, y: np.sign(x) @ np.sign(y), lambda x: x / np.abs(x)),
    random_map=(dot(float), lambda x: x + 1e-5 * chance.random()),
    ragged_map=(dot(float), lambda x: x[x != 0]),
)
add("feature_map_mismatch", dim=1, no_root_two=(dot(lambda t: (1 + t) ** 2), lambda x: [1, x[0], x[0] ** 2]))
add(
    "feature_map_mismatch",
    dim=1,
    taylor=(dot(math.exp), lambda x: [x[0] ** n / math.factorial(n) ** 0.5 for n in range(20)]),
)
add(
    "feature_map_mismatch",
    "string",
    lower_case_only=(letters, lambda s: [s.count(chr(c)) for c in range(97, 123)]),
)
add(
    "feature_map_mismatch",
    "set",
    hashed=(lambda a, b: len(a & b), lambda a: np.bincount([i % 64 for i in a], minlength=64)),
)
add("feature_map_mismatch", "series", first_five=(lambda x, y: x.sum() * y.sum(), lambda x: [x[:5].sum()]))

add(
    "non_finite",
    root_of_product=lambda x, y: np.sqrt(x * y).sum(),
    always_overflows=dot(lambda t: np.exp(1000 + t * t)),
    inverse_distance=lambda x, y: 1 / np.linalg.norm(x - y),
    root_of_cancelled=lambda x, y: np.exp(-np.sqrt(expanded(x, y))),
    logarithm_far_out=lambda x, y: np.log(300 - x[0]) * np.log(300 - y[0]),
    correlation=lambda x, y: (x - x.mean()) @ (y - y.mean()) / (x.std() * y.std()),
)
add("non_finite", "nonnegative", chi_square=lambda x, y: (2 * x * y / (x + y)).sum())
add("non_finite", "unit_interval", pole_at_one=lambda x, y: np.prod(1 / (1 - x * y)))
add("non_finite", "binary", empty_tanimoto=lambda x, y: x @ y / (x.sum() + y.sum() - x @ y))
add("non_finite", "string", empty_string=lambda s, t: np.float64(letters(s, t)) / (len(s) * len(t)))
add("non_finite", "string", mean_of_nothing=lambda s, t: np.mean([a == b for a in s for b in t]))
add("non_finite", "set", empty_set=lambda a, b: np.float64(len(a & b)) / len(a | b))
add("non_finite", "series", flat_series=lambda x, y: x.mean() * y.mean() / (x.std() * y.std()))

add(
    "nondeterministic",
    faint_noise=lambda x, y: gauss(x, y) * (1 + 1e-9 * chance.standard_normal()),
    rare_glitch=lambda x, y: gauss(x, y) * (1 + 0.1 * (chance.random() < 1e-3)),
    noise_far_out=lambda x, y: x @ y + (chance.standard_normal() if x @ y > 1e5 else 0),
    dropout=lambda x, y: (x * y) @ (chance.random(len(x)) < 0.99),
)
add("nondeterministic", "set", sampled=lambda a, b: sum(chance.random() < 0.9 for _ in a & b))
add("nondeterministic", "string", jittered=lambda s, t: letters(s, t) + 1e-7 * chance.random())

add("raises", second_column=lambda x, y: x[1] * y[1], square_root=lambda x, y: math.sqrt(x[0] * y[0]))
add("raises", "set", divides_by_zero=lambda a, b: len(a & b) / len(a | b))
add("raises", "string", first_letter=lambda s, t: s[0] == t[0])
add(
    "wrong_type",
    text=lambda x, y: str(x @ y),
    nothing_for_equals=lambda x, y: None if r(x, y) == 0 else 1.0,
    complex_wave=lambda x, y: np.exp(1j * (x - y).sum()),
    unsummed=lambda x, y: x * y,
)
add("alters_arguments", subtracts=lambda x, y: math.exp(-(np.subtract(x, y, out=x) ** 2).sum()))
add("alters_arguments", "series", sorts=lambda x, y: x.sort() or y.sort() or x[0] * y[0])
add("alters_arguments", "graph", adds_node=lambda g, h: g.add_node("root") or 1.0)
