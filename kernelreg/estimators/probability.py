"""Probabilities: Platt's sigmoid for each pair of classes, coupled as by Wu, Lin and Weng (2004)."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.utils import check_random_state

from kernelreg.data.samples import Array, spans
from kernelreg.estimators import pairs
from kernelreg.estimators.base import Training
from kernelreg.parallel.threads import spread
from kernelreg.solver.problem import Formulation, Problem, Solution, warmed
from kernelreg.solver.scheduling import solve_all

FOLDS = 5
# Log odds are cut off here, so that no class ever has probability zero.
CERTAIN = 30.0
# A slope of zero or below would rank rows against the model.
SMALLEST_SLOPE = 1e-6


def calibrate(
    training: Training, solutions: list[Solution], formulate: Formulation, random_state: Any
) -> Array:
    """A and B for each pair, with P(first class) = 1 / (1 + exp(A·f + B)).

    The machines are trained with the class weights, and the sigmoids without: they describe the data.
    """
    solver, labels = training.solver, training.targets
    shuffled = check_random_state(0 if random_state is None else random_state).permutation(len(labels))
    fold = np.empty(len(labels), np.intp)
    fold[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % FOLDS
    signs = [np.where(labels[s.rows] == labels[s.rows].min(), 1.0, -1.0) for s in solutions]
    with_folds = [pair for pair, sign in enumerate(signs) if min((sign > 0).sum(), (sign < 0).sum()) >= FOLDS]

    def without(pair: int, number: int) -> Problem:
        whole = solutions[pair]
        inside = fold[whole.rows] != number
        make = partial(
            formulate, whole.rows[inside], signs[pair][inside], training.weights[whole.rows[inside]]
        )
        return warmed(make, whole.beta[inside]) if len(solutions) == 1 else make()

    cells = list(product(with_folds, range(FOLDS)))
    models = dict(zip(cells, solve_all(solver, [partial(without, *cell) for cell in cells]), strict=True))

    def calibrate_pair(pair: int) -> Array:
        rows = solutions[pair].rows
        values, order = np.empty(len(rows)), np.argsort(rows)
        if (pair, 0) in models:
            for number in range(FOLDS):
                held_out = order[fold[rows[order]] == number]
                values[held_out] = solver.decision_values(models[pair, number], rows[held_out])
        else:
            values[order] = solver.decision_values(solutions[pair], rows[order])
        return -_fit_sigmoid(values, signs[pair] > 0, training.sample_weights[rows])

    return np.transpose([calibrate_pair(pair) for pair in range(len(solutions))])


def _fit_sigmoid(values: Array, first: Array, weights: Array) -> Array:
    """The slope and offset of a weighted logistic regression on Platt's softened targets."""
    weights = weights / weights.mean()
    n_first, n_second = first.sum(), (~first).sum()
    target = np.where(first, (n_first + 1) / (n_first + 2), 1 / (n_second + 2))
    centre, unit = values.mean(), values.std() or 1.0
    design = np.stack([(values - centre) / unit, np.ones(len(values))])
    share = weights @ target / len(values)
    prior = np.log(share / (1 - share))

    def loss(line: Array) -> float:
        odds = line @ design
        return float(weights @ (np.maximum(odds, 0) + np.log1p(np.exp(-np.abs(odds))) - target * odds))

    line = np.array([0.0, prior])
    current = loss(line)
    for _ in range(100):
        p = expit(line @ design)
        gradient = design @ (weights * (p - target))
        step = np.linalg.solve((design * (weights * p * (1 - p))) @ design.T + 1e-12 * np.eye(2), gradient)
        if gradient @ step < 1e-9:
            break
        while (lower := loss(line - step)) > current and np.abs(step).max() > 1e-12:
            step /= 2
        line, current = line - step, lower
    slope, offset = line if line[0] > SMALLEST_SLOPE else (SMALLEST_SLOPE, prior)
    return np.array([slope / unit, offset - slope * centre / unit])


def couple(log_odds: Array) -> Array:
    """Rows × classes, from each pair's log odds of its first class."""
    log_odds = np.clip(log_odds, -CERTAIN, CERTAIN)
    classes = pairs.class_count(log_odds.shape[1])
    if classes == 2:
        return np.asarray(expit(log_odds * [1, -1]))
    first, second = pairs.members(classes)
    result = np.empty((len(log_odds), classes))

    def couple_rows(rows: slice) -> None:
        # p minimises Σ (r_ji p_i − r_ij p_j)² = pᵀQp with Σp = 1, so it is proportional to (Q + 11ᵀ)⁻¹1.
        r = np.zeros((rows.stop - rows.start, classes, classes))
        r[:, first, second] = wins = expit(log_odds[rows])
        r[:, second, first] = 1 - wins
        system = 1 - r * r.transpose(0, 2, 1)
        system[:, range(classes), range(classes)] += np.einsum("nji,nji->ni", r, r)
        p = np.maximum(np.linalg.solve(system, np.ones((len(r), classes, 1)))[..., 0], np.exp(-CERTAIN))
        result[rows] = p / p.sum(axis=1, keepdims=True)

    spread(couple_rows, spans(len(log_odds), 2**17 // classes**2 + 1))
    return result
