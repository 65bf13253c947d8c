"""A kernel under test: its values, and how far rounding could have moved them."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from kernelreg.data.domains import RowNumbers, Undeclared, Vectors
from kernelreg.data.maps import map_entries
from kernelreg.data.passed import Passed
from kernelreg.data.samples import Array, Prepared, Samples, count, dense, is_sparse
from kernelreg.errors import InputError
from kernelreg.formula.formula import Formula
from kernelreg.kernels.kernel import Kernel
from kernelreg.parallel.forking import cached_property
from kernelreg.validation.probes.space import Space

# The least error, as a share of the largest value, that is put down to rounding: for a kernel shown to
# work in float64, for one that may work in float32, and on data or values known to be float32.
DOUBLE, SINGLE, COARSE = 1e-11, 5e-7, 1e-5
# Samples are shrunk by these shares to measure noise: enough to redo every float32 rounding, and so little
# that the true change is a polynomial of low degree. Even steps could repeat a rounding error.
NUDGES = 1e-6 * np.sqrt([0, 2, 5, 11, 23, 37, 53, 71, 97, 127, 157, 191, 223])
# A fault must be this many times the largest noise seen.
SAFETY = 30
# A share of the largest value that one rounding cannot explain, unless the kernel works in float32.
JUMP = 1e-4
# On more samples than this, a function's formula is asked in its place.
LARGE = 40

Compute = Callable[[Samples], Array | None]


class Trial:
    """Evaluates a kernel and counts the cost. `space` is None when the samples are the user's data."""

    def __init__(self, kernel: Kernel, space: Space | None, longest_map: int) -> None:
        self.kernel, self.space, self.longest_map = kernel, space, longest_map
        self.probes = self.evaluations = 0
        self.least_error = DOUBLE if space else COARSE
        self.noisiest = 0.0  # as a share of the largest value
        self.signals: set[str] = set()  # numpy's floating-point signals since the last probe began
        self.map_checked = False

    @cached_property
    def formula(self) -> Formula | None:
        """Of a scalar function on probes. It points to faults, which the function itself must then show."""
        if self.kernel.vectorised or not self.space:
            return None
        with suppress(Exception):
            formula = self.kernel.for_pairs(0, self.kernel.prepare(self.space.cloud(12))).formula
            return None if formula is None or formula.blocks else formula
        return None

    @property
    def is_quick(self) -> bool:
        return self.kernel.vectorised or self.formula is not None

    def by_formula(self, X: Samples, Y: Samples | None = None) -> Array:
        assert self.formula
        A = self.formula.terms(self.kernel.prepare(X))
        values = self.formula.block(A, A if Y is None else self.formula.terms(self.kernel.prepare(Y)))
        self.evaluations += values.size
        return values

    def watching(self) -> np.errstate:
        return np.errstate(all="call", call=lambda signal, _: self.signals.add(signal))

    def block(self, A: Prepared, B: Prepared) -> Array:
        shape = count(A), count(B)
        self.evaluations += shape[0] * shape[1]
        values = np.asarray(self.kernel.block(A, B))
        if values.shape != shape or values.dtype.kind not in "biuf":
            raise InputError(
                f"block returned {values.dtype} of shape {values.shape}, not real numbers of {shape}."
            )
        return values.astype(np.float64)

    def gram(self, X: Samples, Y: Samples | None = None) -> Array:
        rows = self.kernel.prepare(X)
        if isinstance(rows, list | tuple):
            raise InputError("prepare must give an array, not a list: np.fromiter(items, object) makes one.")
        return self.block(rows, rows if Y is None else self.kernel.prepare(Y))

    def half_gram(self, X: Samples) -> Array:
        """The Gram matrix from one triangle, at half the cost."""
        rows, K = self.kernel.prepare(X), np.zeros((count(X), count(X)))
        for i in range(len(K)):
            K[i, i:] = K[i:, i] = self.block(rows[i : i + 1], rows[i:])[0]
        return K

    def peek(self, X: Samples, Y: Samples | None = None) -> Array | None:
        return if_finite(self.by_formula if self.formula else self.gram, X, Y)

    def features(self, X: Samples) -> Any:
        """None if the map is too long to build."""
        kernel = self.kernel.covering(X)
        if kernel.feature_count(X) > self.longest_map:
            return None
        features = kernel.feature_block(X)
        return features.astype(np.float64) if is_sparse(features) else np.asarray(features, dtype=np.float64)

    def mapped(self, X: Samples) -> Array | None:
        """The Gram matrix by way of the feature map, if that can be built."""
        features = self.features(X)
        return None if features is None else dense(features @ features.T)

    # Rounding

    def slack(self, X: Samples, K: Array, gap: float, *others: Compute) -> float:
        """A bound on the rounding error in an entry of K. It is refined only while `gap` exceeds it."""
        top = float(np.abs(K).max())
        slack = self.least_error * top + 1e-280  # smaller numbers lose digits to underflow
        if gap <= slack:
            return slack
        if isinstance(self.kernel.domain, Undeclared):  # its values may have been through a file
            slack = max(slack, last_digit(K) * np.sqrt(len(K)) / 2)
        elif self.space and not self.space.scalable:
            slack = max(slack, top * _error_of_values(K))
        elif self.space:
            self.least_error, usual_size, exact = self._precision
            if exact:
                return slack
            # Values that are small because large terms cancelled keep the error of those terms.
            slack = max(slack, self.least_error * max(top, usual_size))
        for compute in (self._gram_of_copies, *others):
            if gap > slack:
                noise = self._noise(X, compute, top)
                self.noisiest = max(self.noisiest, noise / (top + 1e-300) if noise < JUMP * top else 0)
                # Values that are too flat to show their rounding here still have it.
                slack = max(slack, SAFETY * (noise or self.noisiest * top))
        return slack

    @property
    def least_share(self) -> float:
        """The share of its values that rounding may amount to, anywhere."""
        return self._precision[0]

    def nudged(self, X: Samples, change: float) -> Samples | None:
        """The samples, each column scaled by about 1 + change. This keeps their zeros, duplicates and signs.

        One factor for all columns would cancel in a kernel that normalises, and show none of its rounding.
        """
        domain, rows = self.kernel.domain, X.rows if isinstance(X, Passed) else X
        if isinstance(domain, RowNumbers) or not hasattr(rows, "dtype") or hasattr(rows, "iloc"):
            return None
        if rows.dtype == object:
            return rows * (1 + change) if all(getattr(x, "dtype", None) == np.float64 for x in rows) else None
        if getattr(rows.dtype, "kind", "") != "f":
            return None
        columns = rows.indices if is_sparse(rows) else np.arange(rows.shape[-1])
        changes = change * (1 + 0.5 * np.cos(columns + 1.0))
        if isinstance(domain, Vectors) and (domain.columns or domain.name == "binary"):
            changes *= (np.array(domain.kinds(domain.min_width + 1)) != "binary").take(columns, mode="clip")
        nudged = map_entries(lambda values: (values * (1 + changes)).astype(values.dtype), rows)
        return None if not changes.any() else Passed(nudged) if isinstance(X, Passed) else nudged

    def _gram_of_copies(self, X: Samples) -> Array:
        """Some code treats `X is Y` apart, and so hides the rounding on its diagonal."""
        return self.by_formula(X) if self.formula and count(X) > LARGE else self.gram(X, X.copy())

    def _series(self, X: Samples, compute: Compute, length: int) -> Array | None:
        """The matrices of the samples, and of the samples nudged further and further."""
        found = []
        for nudge in NUDGES[:length] if self.nudged(X, -1e-6) is not None else ():
            nudged = self.nudged(X, -nudge) if nudge else X
            K = None if nudged is None else if_finite(compute, nudged)
            if K is None:
                return None
            found.append(K)
        return np.array(found) if found else None

    def _noise(self, X: Samples, compute: Compute, top: float) -> float:
        series = self._series(X, compute, 5 if count(X) > 6 else len(NUDGES))
        if series is None:
            return 0.0
        noise = float(_residuals(series, NUDGES, degree=2).max())
        if noise > JUMP * top and not (self.space and self.least_error > DOUBLE):
            # A rare rounding can show in the samples alone, but so large a step is the kernel's own.
            return float(_residuals(series[1:], NUDGES[1:], degree=2).max())
        return noise

    @cached_property
    def _precision(self) -> tuple[float, float, bool]:
        """The kernel's least error, the size of its ordinary values, and whether it rounds on purpose.

        At some scales float32 values are too flat to show any noise, so this looks at many.
        """
        assert self.space
        responsive, noisy, usual_size, seen = False, False, 0.0, [np.zeros(1)]
        for exponent in range(-4, 4):
            series = self._series(self.space.cloud(4, self.space.length * 10.0**exponent), self.gram, 7)
            if series is not None and (top := np.abs(series).max()):
                usual_size = float(top) if exponent <= 0 else usual_size
                responsive |= bool(np.median(np.abs(series[1] - series[0])) > 0)
                noisy |= bool(np.median(_residuals(series, NUDGES, degree=4)) > 3e-10 * top)
                seen.append(series.ravel())
        values = np.unique(np.concatenate(seen))
        values = values[(np.abs(values) < 1e4) & (values != values.round())]
        if len(values) > 8 and np.array_equal(values, values.round(9)) and not is_single(values):
            return DOUBLE, usual_size, True
        return DOUBLE if responsive and not noisy and not is_single(values) else SINGLE, usual_size, False


def attempt(compute: Callable[..., Array | None], *samples: Samples) -> Array | None:
    """The result, or None if the kernel raises. Whether that is a fault is judged elsewhere."""
    try:
        return compute(*samples)
    except Exception:
        return None


def if_finite(compute: Callable[..., Array | None], *samples: Samples) -> Array | None:
    K = attempt(compute, *samples)
    return K if K is not None and np.isfinite(K).all() else None


def _residuals(series: Array, nudges: Array, degree: int) -> Array:
    """What a polynomial in the nudge leaves unexplained in each entry."""
    basis = np.linalg.qr(np.vander(1e6 * nudges[: len(series)], degree + 1))[0]
    change = (series - series[0]).reshape(len(series), -1)
    return np.asarray(np.abs(change - basis @ (basis.T @ change)))


def last_digit(K: Array) -> float:
    """Half a unit in the last digit, for values that were printed to four or more."""
    # At random, since an even stride can stay on the diagonal.
    values = np.abs(
        K.flat[np.random.default_rng(0).integers(K.size, size=2000)] if K.size > 2000 else K.ravel()
    )
    values = values[(values > 0) & np.isfinite(values)]
    leading = 10.0 ** np.floor(np.log10(values))
    for units in (np.ones(len(values)), 10 * leading) if len(values) else ():
        for digits in range(3, 8):
            steps = values / units * 10**digits
            if (np.abs(steps - steps.round()) <= 1e-4 + 2e-7 * steps).all():
                if digits > 3:
                    return float(units.max() / 10**digits / 2)
                break
    return 0.0


def is_single(values: Array) -> bool:
    return bool(len(values)) and np.array_equal(values, values.astype(np.float32))


def _error_of_values(K: Array) -> float:
    """For samples that cannot be nudged, the values themselves are the only evidence."""
    if np.array_equal(K, K.round()) and np.abs(K).max() < 2**20:
        return DOUBLE
    return COARSE if is_single(K) else SINGLE
