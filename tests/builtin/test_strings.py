"""String kernels, against their definitions by brute force."""

from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import CountVectorizer

from kernelreg import InputError, get_kernel
from tests.builtin.samples import by_definition, texts


def gram_of(counters):
    return by_definition(lambda a, b: sum(a[key] * b[key] for key in a), counters)


def kmers(text, k):
    return [text[i : i + k] for i in range(len(text) - k + 1)]


@pytest.mark.parametrize("k", [1, 2, 5, 30])
def test_spectrum(k):
    X = [*texts("ab", longest=40), "é😀\0 \ud800a" * 9]
    assert_allclose(get_kernel("spectrum", k=k).gram(X), gram_of([Counter(kmers(x, k)) for x in X]))


@pytest.mark.parametrize("k", [1, 2])
def test_spectrum_of_words(k):
    X = ["The cat, the hat.", "", "a CAT the cat", "naïve hat", "...", "hat_2 tah\0hat 😀"]
    counts = CountVectorizer(ngram_range=(k, k), token_pattern=r"\w+").fit_transform(X)
    assert_allclose(get_kernel("spectrum", k=k, words=True).gram(X), (counts @ counts.T).toarray())


def test_spectrum_on_empty_short_foreign_and_long_strings():
    X = ["", "AC", "ACNGT", "A" * 5000]
    assert_allclose(get_kernel("spectrum(k=3)").fit(["ACGT"]).gram(X), np.diag([0, 0, 3, 4998**2]))


@pytest.mark.parametrize("alphabet", ["a", "ab", "ACGT", "abcdefghi"])
@pytest.mark.parametrize(("k", "m"), [(1, 1), (1, 2), (3, 0), (2, 1), (3, 1), (3, 2), (4, 1), (4, 2)])
def test_mismatch(alphabet, k, m):
    X = [*texts(alphabet, 6), alphabet * 2 + "?" + alphabet]
    every = np.array(list(product(alphabet, repeat=k)))
    features = np.zeros((len(X), len(every)))
    for row, x in zip(features, X, strict=True):
        row += sum((every != list(kmer)).sum(axis=1) <= m for kmer in kmers(x, k) if "?" not in kmer)
    assert_allclose(get_kernel("mismatch", k=k, m=m, alphabet=alphabet).gram(X), features @ features.T)


def test_mismatch_learns_its_alphabet_and_refuses_a_huge_neighbourhood():
    assert get_kernel("mismatch").fit(["cab", "bad"]).params["alphabet"] == "abcd"
    with pytest.raises(InputError, match="Lower k or m"):
        get_kernel("mismatch(k=30, m=2, alphabet='ACDEFGHIKLMNPQRSTVWY')").gram(["A" * 2000])


@pytest.mark.parametrize("alphabet", ["ab", "abcdefghijklmnopqrstuvwxyzé"])
@pytest.mark.parametrize(("k", "decay"), [(1, 0.5), (2, 1), (3, 0.7), (4, 0.3)])
def test_subsequence(alphabet, k, decay):
    X = [*texts(alphabet, 70, longest=10), "abab", "abbab"]
    counters = [Counter() for _ in X]
    for counter, x in zip(counters, X, strict=True):
        for places in combinations(range(len(x)), k):
            counter[tuple(x[i] for i in places)] += decay ** (places[-1] - places[0] + 1)
    assert_allclose(get_kernel("subsequence", k=k, decay=decay).gram(X), gram_of(counters))


@pytest.mark.parametrize(("degree", "shift"), [(1, 0), (3, 0), (4, 2), (20, 0), (2, 50)])
def test_weighted_degree(degree, shift):
    def value(x, y):
        return sum(
            2 * (degree - d + 1) / (degree * (degree + 1)) / (2 * (abs(i - j) + 1) if i != j else 1)
            for d in range(1, degree + 1)
            for (i, u), (j, v) in product(enumerate(kmers(x, d)), enumerate(kmers(y, d)))
            if u == v and abs(i - j) <= shift
        )

    X = [*texts("ab", longest=25), "", "é😀\0a"]
    kernel, expected = get_kernel("weighted_degree", degree=degree, shift=shift), by_definition(value, X)
    assert_allclose(kernel.gram(X), expected)
    assert_allclose(kernel.gram(X[:3], X * 30), np.tile(expected[:3], 30))


def test_weighted_degree_on_sequences_whose_sums_outgrow_32_bits():
    n = 300_000
    expected = sum(2 * (101 - d) / 10100 * (n - d + 1) for d in range(1, 101))
    assert get_kernel("weighted_degree(degree=100)")("A" * n, "A" * n) == pytest.approx(expected)


@pytest.mark.parametrize(("length", "gaps"), [(1, 0), (4, 0), (4, 3), (6, 2)])
def test_gapped(length, gaps):
    def value(x, y):
        places = list(combinations(range(length), length - gaps))
        return sum(
            all(u[p] == v[p] for p in kept)
            for u in kmers(x, length)
            for v in kmers(y, length)
            for kept in places
        )

    X = [*texts("ACG", longest=14), ""]
    assert_allclose(get_kernel("gapped", length=length, gaps=gaps).gram(X), by_definition(value, X))


@pytest.mark.parametrize("spec", ["gapped(length=3, gaps=3)", "gapped(length=32, gaps=16)"])
def test_gapped_refuses_no_letters_and_too_many_patterns(spec):
    with pytest.raises(InputError, match="gaps"):
        get_kernel(spec).gram(["ACGT" * 10])


def test_biopython_sequences_are_text():
    X, kernel = ["ACGTAC", "ACGGAC"], get_kernel("gapped(length=3, gaps=1)")
    assert_allclose(kernel.gram([Seq(X[0]), SeqRecord(Seq(X[1]))]), kernel.gram(X))
    with pytest.raises(InputError, match="not one Seq"):
        kernel.gram(Seq(X[0]))
