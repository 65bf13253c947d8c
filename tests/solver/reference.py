"""Optimality and decision values worked out from their definitions, in float64."""

import numpy as np
from scipy.spatial.distance import cdist


def rbf(A, B, gamma):
    return np.exp(-gamma * cdist(A, B, "sqeuclidean"))


def coefficients(model, n):
    beta = np.zeros(n)
    dual = model.dual_coef_
    beta[model.support_] = (dual.toarray() if hasattr(dual, "toarray") else dual)[0]
    return beta


def optimality_gap(K, beta, linear, lower, upper, epsilon=0.0):
    """The steepest slope at which moving one coefficient up and another down improves the dual."""
    assert (beta >= lower).all() and (beta <= upper).all()
    gradient = linear - K @ beta
    up = np.where(beta < 0, gradient + epsilon, gradient - epsilon)[beta < upper]
    down = np.where(beta > 0, gradient - epsilon, gradient + epsilon)[beta > lower]
    return up.max(initial=-np.inf) - down.min(initial=np.inf)


def svc_gap(model, K, y):
    sign, beta = np.where(y == model.classes_[1], 1.0, -1.0), coefficients(model, len(y))
    assert abs(beta.sum()) <= 1e-9 * np.abs(beta).sum()
    return optimality_gap(K, beta, sign, np.minimum(0, sign * model.C), np.maximum(0, sign * model.C))


def svr_gap(model, K, y):
    beta = coefficients(model, len(y))
    assert abs(beta.sum()) <= 1e-9 * np.abs(beta).sum()
    return optimality_gap(K, beta, y, -model.C, model.C, model.epsilon)
