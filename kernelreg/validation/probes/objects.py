"""Probes for strings, sets, series, graphs and a plugin's own samples.

Small cases are enumerated, because random ones seldom hold the tight configurations that break a kernel.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import combinations, islice, product
from string import ascii_letters
from typing import Any

import numpy as np

from kernelreg.data.samples import Samples, objects, spans
from kernelreg.errors import InputError
from kernelreg.parallel.forking import cached_property
from kernelreg.validation.probes.space import Peek, Probe, Space, roundings


def sequences(symbols: Sequence[Any], longest: int) -> list[tuple[Any, ...]]:
    return [each for length in range(longest + 1) for each in product(symbols, repeat=length)]


def subsets(items: Sequence[Any]) -> list[tuple[Any, ...]]:
    return [each for size in range(len(items) + 1) for each in combinations(items, size)]


class SequenceSpace(Space):
    """Samples that are made of parts, and become plainer by losing one."""

    def make(self, parts: Any) -> Any:
        raise NotImplementedError

    def pack(self, samples: Iterable[Any]) -> Samples:
        return objects(map(self.make, samples))

    def simpler(self, X: Samples) -> Iterator[Samples]:
        for at, x in enumerate(X):
            parts = list(x)
            cuts = [parts[: len(parts) // 2]] + [parts[:i] + parts[i + 1 :] for i in range(len(parts))]
            for shorter in map(self.make, cuts):
                if len(shorter) < len(x):
                    yield objects([*X[:at], shorter, *X[at + 1 :]])


class StringSpace(SequenceSpace):
    @cached_property
    def letters(self) -> str:
        if self.domain.alphabet or self.like is None:
            return self.domain.alphabet or ascii_letters
        codes = np.frombuffer("".join(self.like).encode("utf-32-le", "surrogatepass"), "<u4")
        return "".join(map(chr, np.flatnonzero(np.bincount(codes)))) or ascii_letters

    @property
    def key(self) -> Hashable:
        return self.letters

    def make(self, parts: Any) -> str:
        return "".join(parts).ljust(self.domain.min_length, self.letters[0])[: self.domain.max_length]

    def spell(self, *patterns: str) -> Samples:
        """Patterns over "abc", in the alphabet's first letters."""
        table = str.maketrans("abc", (3 * self.letters)[:3])
        return self.pack(pattern.translate(table) for pattern in patterns)

    def fixed(self) -> Samples:
        letters = self.letters[:64]
        return np.append(
            self.spell("", "a", "ab", "abb", "bbab", "abcabcaab"), self.pack([letters, letters[::-1]])
        )

    def random(self, n: int, letters: str, longest: int) -> Samples:
        longest += self.domain.min_length
        codes = self.rng.integers(len(letters), size=(n, longest)).tolist()
        lengths = self.rng.integers(max(1, self.domain.min_length), longest + 1, n)
        return self.pack(
            [letters[i] for i in row[:length]] for row, length in zip(codes, lengths, strict=True)
        )

    def cloud(self, n: int, scale: float = 1.0) -> Samples:
        return self.random(n, self.letters[:4], 10)

    def probes(self, peek: Peek) -> Iterator[Probe]:
        letters = self.letters
        yield Probe(self.spell("a", "b", "", "ab", "ba", "aa", "abab", "abc", "aabbcc", "ab"), careful=True)
        yield Probe(self.cloud(10), careful=True)
        yield Probe(self.pack(sequences(letters[:2], 4)))
        for part in spans(min(len(letters), 256), 64):
            yield Probe(self.pack(letters[part]))
        yield Probe(self.pack(sequences(letters[:3], 3)))
        yield Probe(self.pack(letters[0] * n for n in range(24)))
        yield Probe(self.random(16, letters, 12), careful=True)
        if letters == ascii_letters and not self.domain.alphabet:
            yield Probe(self.pack(map(" ".join, sequences(["a", "cat"], 3))), careful=True)
        # Kernels of long substrings see only what lies in a shared context.
        stem = self.random(1, letters[:4], 8)[0]
        yield Probe(self.pack([stem, *middle, stem] for middle in sequences(letters[:2], 4)))
        yield Probe(self.random(8, letters[:4], 40), careful=True, extreme=True)
        yield Probe(self.pack(letters[0] * n for n in range(8, 80, 8)), extreme=True)
        yield Probe(self.spell("a" * 300, "ab" * 70, "a"), extreme=True)
        yield Probe(self.pack(sequences(letters[:4], 3)))
        yield Probe(self.pack(sequences(letters[:2], 6)))
        for _ in range(6):
            yield Probe(self.random(32, "".join(self.rng.choice(list(letters), 3)), 8))


class SetSpace(SequenceSpace):
    @cached_property
    def items(self) -> tuple[Any, ...]:
        seen = [] if self.like is None else sorted(frozenset().union(*self.like[:64]), key=repr)
        return tuple(seen[:300] or range(300))

    @property
    def key(self) -> Hashable:
        return self.items

    def make(self, parts: Any) -> frozenset[Any]:
        return frozenset(parts)

    def fixed(self) -> Samples:
        return self.pack(
            self.items[a:b] for a, b in ((0, 0), (0, 1), (1, 2), (0, 2), (1, 5), (0, 9), (3, 40))
        )

    def random(self, n: int, universe: int, density: float) -> Samples:
        items = objects(self.items[:universe])
        return self.pack(items[self.rng.random(len(items)) < density] for _ in range(n))

    def cloud(self, n: int, scale: float = 1.0) -> Samples:
        return self.random(n, 12, 0.4)

    def probes(self, peek: Peek) -> Iterator[Probe]:
        items = self.items
        yield Probe(self.pack(subsets(items[:3])), careful=True)
        yield Probe(self.cloud(10), careful=True)
        yield Probe(self.pack(subsets(items[:5])))
        yield Probe(self.pack(items[:size] for size in range(24)))
        yield Probe(self.pack([items[:16], *([item] for item in items[:16])]))
        for universe, density in product((20, 60, 300), (0.1, 0.5, 0.95)):
            yield Probe(self.random(16, universe, density), careful=density == 0.5, extreme=True)
        yield Probe(self.pack([item] for item in items[:160]))
        yield Probe(self.pack(subsets(items[:8])))


class SeriesSpace(SequenceSpace):
    scalable = unbounded = True

    @cached_property
    def key(self) -> int:
        """The number of channels."""
        return (None if self.like is None else self.domain.like(self.like).channels) or 1

    def make(self, parts: Any) -> Any:
        values = np.array(parts if len(parts) else [0], dtype=float)
        if values.ndim == 1 and self.key > 1:
            return np.column_stack([np.roll(values, lag) * np.cos(lag) for lag in range(self.key)])
        return values

    def fixed(self) -> Samples:
        return self.pack([[0], [0.01, 0], [0.3, -0.2], [1, 0, 1], [-1, 2, 0.5, 0], [3, 3, 2, 1, 0], [40, -9]])

    def cloud(self, n: int, scale: float = 1.0) -> Samples:
        return self.pack(scale * self.rng.standard_normal(self.rng.integers(1, 7)) for _ in range(n))

    def probes(self, peek: Peek) -> Iterator[Probe]:
        edges = [[1], [0], [0, 1], [0, 0, 0, 1], [1, 0], [-1, 2], [2, 2, 2], [0, 0], [3, 1, -2, 0, 1], [0, 1]]
        yield Probe(self.pack(edges), careful=True)
        length = self.find_length(peek, lambda scale: scale * self.pack([[0.3, 0.5], [1.0, 1.2]]))
        yield Probe(self.cloud(8, length), careful=True)
        short = self.pack(sequences((-1, 0, 1), 3)[1:])
        for factor in (0.4, 1.0, 0.1, 3.0):
            yield Probe(factor * length * short, extreme=True)
        for factor in (0.1, 0.3, 1.0):  # for kernels that take a series as a set of values
            yield Probe(factor * length * self.pack(subsets(range(5))[1:]), extreme=True)
        for constant in self.constants:
            yield Probe(self.pack([*edges, *([*s, constant] for s in edges[:6]), [constant]]), extreme=True)
        twins = self.cloud(4).repeat(3)
        yield Probe(self.pack(x + 1e-9 * self.rng.standard_normal(x.shape) for x in twins))
        yield Probe(self.pack([np.zeros(120), np.sin(np.arange(90)), [1]]), extreme=True)
        for factor in (0.1, 0.3, 1.0):
            yield Probe(factor * length * self.pack(np.arange(24.0)[:, None]), extreme=True)
            yield Probe(factor * length * self.pack(sequences((0, 1), 5)[1:]), extreme=True)
        for exponent in np.arange(-4, 4.1, 0.5):
            yield Probe(self.cloud(12, 10**exponent), careful=exponent % 2 == 0, extreme=True)
            yield Probe(10**exponent * short[self.rng.permutation(len(short))[:20]], extreme=True)

    def simpler(self, X: Samples) -> Iterator[Samples]:
        yield from super().simpler(X)
        ends = np.cumsum([len(x) for x in X])[:-1]
        for rounded in roundings(np.concatenate(list(X))):
            yield self.pack(np.split(rounded, ends))


class CategorySpace(Space):
    @cached_property
    def key(self) -> tuple[tuple[Any, ...], ...]:
        """Up to four values for each column."""
        if self.like is None:
            return (("a", "b", "c", None),) * 3
        return tuple(tuple(dict.fromkeys(column))[:4] for column in zip(*self.like[:256], strict=True))

    def fixed(self) -> Samples:
        return objects(
            tuple(own[row * (at + 1) // 2 % len(own)] for at, own in enumerate(self.key)) for row in range(7)
        )

    def cloud(self, n: int, scale: float = 1.0) -> Samples:
        return objects(tuple(own[self.rng.integers(len(own))] for own in self.key) for _ in range(n))

    def probes(self, peek: Peek) -> Iterator[Probe]:
        yield Probe(self.fixed(), careful=True)
        yield Probe(objects(islice(product(*self.key), 64)))
        for size in (12, 48, 128):
            yield Probe(self.cloud(size), careful=size == 12)


class GraphSpace(Space):
    """With data, parts of its graphs, which carry whatever attributes the kernel reads."""

    def graph(self, size: int, edges: Iterable[tuple[int, int]], labels: int = 1) -> Any:
        try:
            import networkx
        except ImportError:
            raise InputError('Kernels on graphs need networkx: pip install ".[graph]"') from None
        graph = networkx.Graph()
        graph.add_nodes_from((node, {"label": node % labels}) for node in range(size))
        graph.add_edges_from(edges)
        return graph

    def all_of_size(self, size: int, labels: int = 1) -> list[Any]:
        return [self.graph(size, edges, labels) for edges in subsets(list(combinations(range(size), 2)))]

    def fixed(self) -> Samples:
        if self.like is not None:
            return self.like[:4]
        return objects([self.graph(1, []), *self.all_of_size(3, labels=2)[1::2]])

    def cloud(self, n: int, scale: float = 1.0) -> Samples:
        return objects(self.random(int(self.rng.integers(2, 9))) for _ in range(n))

    def random(self, size: int) -> Any:
        if self.like is not None:
            whole = self.like[self.rng.integers(len(self.like))]
            return whole.subgraph(list(islice(whole, size))).copy()
        density = self.rng.random()
        edges = [edge for edge in combinations(range(size), 2) if self.rng.random() < density]
        return self.graph(size, edges, labels=int(self.rng.integers(1, 4)))

    def probes(self, peek: Peek) -> Iterator[Probe]:
        if self.like is None:
            yield Probe(objects(g for size in (1, 2, 3) for g in self.all_of_size(size)), careful=True)
            yield Probe(objects(self.all_of_size(4, labels=2)))
            paths = [self.graph(n, ((i, i + 1) for i in range(n - 1))) for n in range(1, 13)]
            stars = [self.graph(n, ((0, i) for i in range(1, n))) for n in range(4, 13)]
            yield Probe(objects(paths + stars))
        yield Probe(self.cloud(8), careful=True)
        for _ in range(4 if self.like is None else 1):
            yield Probe(self.cloud(24))


class ExampleSpace(Space):
    """The examples that a plugin's own domain brings, or else the data."""

    @cached_property
    def examples(self) -> Samples:
        if self.domain.examples:
            return self.domain.check(objects(self.domain.examples))
        if self.like is None:
            raise InputError(f"The domain {self.domain} brings no example samples, so data is needed.")
        return self.like

    def fixed(self) -> Samples:
        return self.examples[:6]

    def cloud(self, n: int, scale: float = 1.0) -> Samples:
        return self.examples[np.sort(self.rng.permutation(len(self.examples))[:n])]

    def probes(self, peek: Peek) -> Iterator[Probe]:
        total = len(self.examples)
        yield Probe(self.examples[:12], careful=True)
        for size in (48, 256):
            if total > size // 6:
                yield Probe(self.cloud(size))
        for part in spans(min(total, 1200), 12)[1:]:
            yield Probe(self.examples[part], careful=True)
