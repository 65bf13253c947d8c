"""Probes for rows of numbers: edge cases, clouds and lattices, at many scales."""

from collections.abc import Hashable, Iterator
from functools import lru_cache
from itertools import chain

import numpy as np

from kernelreg.data.domains import Vectors
from kernelreg.data.samples import Array, Samples, dense, frozen, is_sparse, spans
from kernelreg.parallel.forking import cached_property
from kernelreg.validation.probes.boxes import Dip, deepest
from kernelreg.validation.probes.lattices import Shape, grid, layout, scan
from kernelreg.validation.probes.space import Peek, Probe, Space, roundings

# Probes are drawn in at most this many dimensions, and repeated across any further columns.
MOST_DIMENSIONS = 32
# Sparse probes fill at most this many columns.
MOST_FILLED = 256
# The most axes in one star.
STAR_AXES = 128
# The most points spent on showing that a small negative value at long range adds up.
LONGEST_LINE = 512
LARGE_LATTICES = [
    *(Shape(256, 1), Shape(18, 2), Shape(7, 3), Shape(4, 4), Shape(3, 5), Shape(2, 8)),
    *(Shape(25, 2, checkered=True), Shape(9, 3, checkered=True), Shape(5, 4, checkered=True)),
]


@lru_cache(maxsize=64)
def _fixed_points(dimensions: int) -> Array:
    # Multiples of the golden ratio's square root fall evenly, without a pattern.
    spread = (np.arange(1, 8 * dimensions + 1) ** 2 * 1.272019649514069 % 1).reshape(8, -1) * 2 - 1
    return frozen(spread * np.array([[0.003], [0.05], [0.3], [0.6], [1], [2], [5], [100]]))


class VectorSpace(Space):
    def __init__(self, domain: Vectors, like: Samples, seed: int) -> None:
        super().__init__(domain, like, seed)
        self.width: int = like.shape[1]
        self.sparse = is_sparse(like)
        self.filled = min(self.width, MOST_FILLED) if self.sparse else self.width
        self.dimensions = min(self.width, MOST_DIMENSIONS)
        self.weight = max(1.0, self.filled / 400)
        self.scalable = domain.name != "binary"
        self.unbounded = set(self.kinds) <= {"real", "nonnegative"}
        self.stationary = False
        self.axes = np.arange(self.dimensions)
        self.only_width = domain.min_width > 1 or like.shape[0] > 0

    @property
    def key(self) -> Hashable:
        return self.width, self.sparse

    @cached_property
    def columns(self) -> Array:
        return np.linspace(0, self.width - 1, self.filled).round().astype(np.int64)

    @cached_property
    def kinds(self) -> dict[str, Array | slice]:
        """The filled columns of each kind."""
        if not self.domain.columns:
            return {self.domain.name: slice(None)}
        kinds = np.array(self.domain.kinds(self.width))[self.columns]
        return {kind: np.flatnonzero(kinds == kind) for kind in set(kinds)}

    def place(self, points: Array, unscaled: bool = False) -> Samples:
        """Points of `dimensions` coordinates as samples: at the full width, and folded into the domain."""
        X = points + 0.0  # a copy, without negative zeros
        if self.filled > X.shape[1]:
            X = X.take(np.arange(self.filled) % self.dimensions, axis=1)
            X *= (self.dimensions / self.filled) ** 0.5 if self.scalable and not unscaled else 1
        for kind, columns in self.kinds.items():
            if kind == "nonnegative":
                X[:, columns] = np.abs(X[:, columns])
            elif kind == "unit_interval":
                size = np.abs(X[:, columns]) % 2
                X[:, columns] = np.minimum(size, 2 - size)
            elif kind == "binary":
                X[:, columns] = X[:, columns] > 0
        if not self.sparse:
            return X
        from scipy.sparse import csr_array

        rows, filled = X.nonzero()
        starts = np.searchsorted(rows, np.arange(len(X) + 1))
        index = np.int32 if self.width < 2**31 else np.int64  # many libraries take only the former
        return csr_array(
            (X[rows, filled], self.columns[filled].astype(index), starts.astype(index)), (len(X), self.width)
        )

    def fixed(self) -> Samples:
        return self.place(_fixed_points(self.dimensions))

    def normal(self, n: int) -> Array:
        """Random points about 1 apart."""
        return self.rng.normal(0, (2 * self.dimensions) ** -0.5, (n, self.dimensions))

    def cloud(self, n: int, scale: float = 1.0) -> Samples:
        return self.place(scale * self.normal(n))

    def pairs(self, n: int) -> Samples:
        return self.place(self.length * (2 * self.normal(n).repeat(2, axis=0) + 1.2 * self.normal(2 * n)))

    def lattice(self, side: int, dimensions: int, step: float, centred: bool = False) -> Samples:
        """A cubic lattice along some of the axes, which differ from call to call."""
        self.axes = self.rng.permutation(self.dimensions)
        return self.along_axes(
            step * (grid(side, min(dimensions, self.dimensions)) - centred * (side // 2) * self.signed)
        )

    def along_axes(self, coordinates: Array) -> Samples:
        points = np.zeros((len(coordinates), self.dimensions))
        points[:, self.axes[: coordinates.shape[1]]] = coordinates
        return self.place(points)

    def line(self, positions: Array) -> Samples:
        """Points on the diagonal, where every column takes part."""
        return self.place(np.outer(positions, np.full(self.dimensions, self.dimensions**-0.5)))

    @property
    def signed(self) -> bool:
        return "real" in self.kinds

    def edges(self) -> Array:
        first, ones = np.eye(self.dimensions)[0], np.ones(self.dimensions)
        whole = self.rng.integers(-2, 4, (3, self.dimensions))
        ends = [first[::-1], first + first[::-1], ones - first]
        return np.array([first, 2 * first, 0 * first, -first, *ends, ones, ones / 2, *whole, whole[0]])

    def twins(self, scale: float) -> Samples:
        """Groups of points that are almost equal, where a distance can cancel to below zero."""
        gaps = np.tile([[0], [1e-8], [1e-9], [1e-10]], (3, 1))
        return self.place(scale * (2 * self.normal(3).repeat(4, axis=0) + gaps * self.normal(12)))

    def probes(self, peek: Peek) -> Iterator[Probe]:
        yield Probe(self.place(self.edges()), careful=True)
        if not self.scalable:
            yield from self.bit_patterns()
            return
        length = self.find_length(peek, lambda scale: self.line(scale * np.array([0.3, 1.3])))
        yield Probe(self.cloud(8, length), careful=True)
        yield Probe(self.twins(1.0))
        for samples in chain(self.likeliest(length, peek), self.at_constants(length)):
            yield Probe(samples, extreme=True)
        for scale in (1.0, length, 10.0, 100.0):
            yield Probe(self.place(scale * self.edges()), careful=True, extreme=scale != 1)
            yield Probe(self.twins(scale), extreme=scale != 1)
        yield from self.every_scale(length)
        for samples in chain(self.stars(length), self.crowds(length, peek)):
            yield Probe(samples, extreme=True)

    def likeliest(self, length: float, peek: Peek) -> Iterator[Samples]:
        yield self.line(0.3 * length * (np.arange(20) - 6 * self.signed))
        yield self.cloud(12, 4 * length)
        yield self.cloud(12, 0.1 * length)
        yield self.lattice(3, 3, 0.4 * length)
        yield self.lattice(16, 1, 0.8 * length)
        yield self.lattice(4, 2, 1.3 * length, centred=True)
        yield self.cloud(8, 100 * length)
        yield self.lattice(2, 4, 0.5 * length)
        far = 1e3 * length * np.arange(LONGEST_LINE)
        K = peek(self.line(far[:4]))
        if K is not None and 0 < K[0, 0] < -K[0, 1:].max() * (LONGEST_LINE - 2):
            yield self.line(far[: int(K[0, 0] / -K[0, 1:].max()) + 3])
        self.stationary = self.is_stationary(peek)
        yield from self.scanned(peek, [Shape(8, 2), Shape(4, 3)], np.geomspace(0.5, 2.2, 10))
        for factor in (0.03, 0.15, 0.4, 2.5):
            yield self.lattice(24, 1, factor * length, centred=True)
        yield self.cloud(32, length)
        for factor in (0.6, 1.0):
            yield self.lattice(8, 2, factor * length)
            yield self.lattice(4, 3, factor * length)

    def every_scale(self, length: float) -> Iterator[Probe]:
        """Half-decades outward from 1, for a fault that is far from the kernel's own length."""
        bounded = not self.signed and "nonnegative" not in self.kinds
        for turn, exponent in enumerate(sorted(np.arange(-5, 0.6 if bounded else 5.1, 0.5), key=abs)):
            scale = 10**exponent
            yield Probe(self.cloud(14, 2 * scale), careful=True, extreme=True)
            yield Probe(self.lattice(16, 1, 0.4 * scale, centred=turn % 2 == 0), extreme=True)
            if self.dimensions > 1:
                yield Probe(self.lattice(*((4, 2), (3, 3))[turn % 2], 0.5 * scale), extreme=True)
            # Away from the origin: a small cluster at this scale, and points of many sizes.
            centre = self.normal(1) * max(scale, length) * 4
            yield Probe(self.place(centre + min(scale, length) * self.normal(10)), extreme=True)
        for _ in range(4):
            sizes = 10 ** self.rng.uniform(-2, 1, (24, self.dimensions)) * (self.normal(24) > -0.1)
            yield Probe(self.place(length * sizes * np.sign(self.normal(24))), extreme=True)

    def crowds(self, length: float, peek: Peek) -> Iterator[Samples]:
        """Large, regular sets, which alone can show a weak negative part of the spectrum."""
        shapes = [shape for shape in LARGE_LATTICES if self.suits(shape.dimensions)]
        yield from self.scanned(peek, shapes, np.geomspace(0.1, 4, 36))
        if self.suits(1):
            for factor in np.geomspace(0.05, 3, 10):
                yield self.lattice(40, 1, factor * length, centred=True)
        if not self.stationary:
            for side, dimensions in ((128, 1), (10, 2), (5, 3), (3, 4), (2, 7)):
                if self.suits(dimensions):
                    for factor in (0.2, 0.5, 1.2):
                        yield self.lattice(side, dimensions, factor * length, centred=True)
        for factor in (0.3, 1.0, 3.0):
            yield self.cloud(48, factor * length)
        if not self.stationary and self.suits(min(self.dimensions, 3)):
            for points, factor in ((200, 0.5), (200, 1.5), (400, 1.0), (400, 2.5)):
                yield self.cloud(points, factor * length)

    def stars(self, length: float) -> Iterator[Samples]:
        """The origin and ± every axis, unfolded: a fault may lie along one of many columns."""
        for axes in spans(min(self.filled, 8 * STAR_AXES), STAR_AXES) if self.filled > 3 else ():
            star = np.eye(axes.stop - axes.start, self.filled, axes.start)
            for factor in (0.1, 0.3, 0.6, 1.0, 1.5) if self.filled <= MOST_DIMENSIONS else (0.1, 1.0):
                yield self.place(factor * length * np.vstack([0 * star[0], star, -star]))

    def at_constants(self, length: float) -> Iterator[Samples]:
        """Rows at or just beyond a number that the function holds, such as a code for a missing value."""
        for constant in self.constants:
            base = length * np.vstack([np.zeros(self.dimensions), 3 * self.normal(3)])
            marked = np.tile(base, (4, 1))
            marked[:4, 0] = marked[4:8, -1] = marked[8:10] = constant
            marked[10:12, 1:], marked[12:, 0] = constant, 1.5 * constant + length
            along = np.outer(np.array([0, 0.5, 1, 1.01, 2]) * constant, np.eye(self.dimensions)[0])
            yield self.place(np.vstack([base, marked, along, np.sqrt(np.abs(along))]), unscaled=True)

    def dip(self, peek: Peek) -> Dip | None:
        """For a kernel that depends on the distance alone."""
        if not self.stationary or self.sparse or self.width < 2 or self.domain.columns:
            return None

        def profile(distances: Array) -> Array | None:
            X = np.outer(distances, np.eye(1, self.width))
            row = peek(X[:1], X) if self.unbounded or distances.max() <= 1 else None
            return None if row is None else row[0]

        X = self.cloud(8, self.length)
        K, radial = peek(X), profile(np.linalg.norm(X[:, None] - X, axis=2).ravel())
        if K is None or radial is None or np.abs(K.ravel() - radial).max() > 1e-6 * np.abs(K).max():
            return None
        return deepest(profile, self.length, self.width, np.inf if self.unbounded else 1.0)

    def suits(self, dimensions: int) -> bool:
        """Where several widths are tried, each lattice is left to those that just hold it."""
        return dimensions <= self.dimensions and (self.only_width or dimensions > 0.6 * self.dimensions)

    def is_stationary(self, peek: Peek) -> bool:
        shape = Shape(3, 2) if self.dimensions > 1 else Shape(4, 1)
        points, offsets = layout(shape)
        K = peek(self.along_axes(0.37 * self.length * points))
        return K is not None and bool(np.abs(K - K[0][offsets]).max() <= 1e-5 * np.abs(K).max())

    def scanned(self, peek: Peek, shapes: list[Shape], factors: Array) -> Iterator[Samples]:
        def first_row(coordinates: Array) -> Array | None:
            X = self.along_axes(coordinates)
            row = peek(X[:1], X)
            return None if row is None else row[0]

        for shape in shapes:
            if self.stationary and shape.dimensions <= self.dimensions:
                steps = self.length * factors
                steps = steps if self.unbounded else steps[steps * (shape.side - 1) <= 1]
                if (best := scan(shape, steps, first_row)) is not None:
                    yield self.along_axes(best)

    def far_copy(self, X: Samples) -> Samples | None:
        if not self.unbounded or self.sparse:
            return None
        return np.vstack([X, X + 1e3 * max(self.length, np.abs(X).max()), 0 * X[:1]])

    def bit_patterns(self) -> Iterator[Probe]:
        for bits in range(3, 9):
            if bits <= max(3, self.dimensions):
                yield Probe(self.lattice(2, bits, 1.0), careful=bits == 3)
            for density in (0.1, 0.5, 0.9):
                yield Probe(self.place(self.rng.random((4 * bits, self.dimensions)) < density), bits == 5)

    def simpler(self, X: Samples) -> Iterator[Samples]:
        if self.width > MOST_DIMENSIONS:
            return
        points = dense(X)
        plainer = [points * (np.arange(self.width) != j) for j in np.flatnonzero(points.any(axis=0))]
        plainer += roundings(points)
        if points.size <= 24:
            for at in np.flatnonzero(points):
                value = points.flat[at]
                for choice in dict.fromkeys([0, 1, *(float(f"{value:.{digits}g}") for digits in (1, 2))]):
                    if choice == value:
                        break
                    plainer.append(points.copy())
                    plainer[-1].flat[at] = choice
        yield from map(self.place, plainer)
