"""Optimality and decision values worked out from their definitions, in float64."""

import numpy as np
from cvxopt import matrix, solvers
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


def _minimised(Q, linear, bounds, equalities, sums):
    """½aᵀQa + linearᵀa for 0 ≤ a ≤ bounds. Returns a and the multipliers of the equalities."""
    eye, finite = np.eye(len(Q)), np.isfinite(bounds)
    box, limits = np.vstack([-eye, eye[finite]]), np.append(np.zeros(len(Q)), bounds[finite])
    options = {"show_progress": False, "abstol": 1e-13, "reltol": 1e-12, "feastol": 1e-10}
    arrays = Q, linear, box, limits, equalities, sums
    found = solvers.qp(*(matrix(np.array(each, float)) for each in arrays), options=options)
    assert found["gap"] < 1e-7 * (1 + abs(found["primal objective"]))
    return np.ravel(found["x"]), np.ravel(found["y"])


def textbook(model, K, y, weights):
    """β and the intercept, from each machine's dual as Schölkopf and Smola state it. No SMO is involved."""
    name, ones = type(model).__name__, np.ones(len(K))
    if name == "OneClassSVM":
        alpha, (b,) = _minimised(K, 0 * ones, weights, [ones], [model.nu * weights.sum()])
        return alpha, b
    if name in ("SVC", "NuSVC"):
        sign = np.where(y == y.max(), 1.0, -1.0)
        Q = K * np.outer(sign, sign)
        if name == "SVC":
            alpha, (b,) = _minimised(Q, -ones, model.C * weights, [sign], [0])
            return alpha * sign, b
        alpha, (b, margin) = _minimised(Q, 0 * ones, weights, [sign, -ones], [0, -model.nu * weights.sum()])
        return alpha * sign / margin, b / margin
    Q, sign, bounds = np.block([[K, -K], [-K, K]]), np.append(ones, -ones), model.C * np.tile(weights, 2)
    if name == "SVR":
        alpha, (b,) = _minimised(Q, model.epsilon + np.append(-y, y), bounds, [sign], [0])
    else:
        total = model.C * model.nu * weights.sum()
        alpha, (b, _) = _minimised(Q, np.append(-y, y), bounds, [sign, abs(sign)], [0, total])
    return alpha[: len(K)] - alpha[len(K) :], b
