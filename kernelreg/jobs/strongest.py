"""The few features that a trained model relies on most."""

import re
from collections.abc import Sized
from itertools import combinations
from typing import Any

import numpy as np

from kernelreg.data.frames import Records
from kernelreg.data.samples import count
from kernelreg.errors import InputError
from kernelreg.estimators.explanation import feature_weights

SHOWN = 10
# Naming more letters, nodes or weights than this would take longer than training did.
MOST_NAMED = 300_000
_NUMBERED = re.compile(r"\w\[\d+\]$")


def strongest_features(model: Any) -> list[dict[str, Any]]:
    """With several classes, a feature's weight is its largest in any pair of them."""
    svm, labels = model[-1], model[0].labels
    try:
        weights = feature_weights(model) if _size(svm) <= MOST_NAMED else {}
    except InputError:  # the kernel has no exact map
        return []
    names, table = list(weights), np.reshape(list(weights.values()), (len(weights), len(svm.intercept_)))
    pairs, found = list(combinations(labels[::-1] if len(labels) == 2 else labels, 2)), []
    for at in np.argsort(-np.abs(table).max(axis=1), kind="stable")[:SHOWN]:
        weight = float(table[at, pair := np.abs(table[at]).argmax()])
        if weight and not _NUMBERED.search(names[at]):
            favoured, other = pairs[pair][:: 1 if weight > 0 else -1] if pairs else (None, None)
            found.append(
                {
                    "feature": names[at],
                    "weight": abs(weight) if pairs else weight,
                    "for": favoured,
                    "against": other,
                }
            )
    return found


def _size(svm: Any) -> int:
    vectors = svm._support_samples()
    if vectors.ndim == 2:
        mapped = svm.kernel_ is not None and svm.kernel_.has_features and count(vectors)
        return int(svm.kernel_.feature_count(vectors) * len(svm.intercept_)) if mapped else 0
    parts = vectors.parts.values() if isinstance(vectors, Records) else [vectors]
    return sum(len(x) for part in parts for x in part if isinstance(x, Sized))
