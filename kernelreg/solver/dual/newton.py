"""Newton steps on the free variables, for the ill-conditioned problems on which SMO only zigzags."""

import numpy as np
from scipy.linalg import lapack

from kernelreg.data.samples import Array
from kernelreg.parallel.threads import checkpoint
from kernelreg.solver.variables import Variables


def newton(variables: Variables, free: Array, block: Array) -> bool:
    """Maximise over these variables, fixing each that meets a bound. False if `block` is indefinite.

    With K + ridge = LLᵀ, the step in z = Lᵀd is the gradient projected off the constraints. Fixing a
    variable is one more constraint, so K is factorised only once.
    """
    size, beta = len(free), variables.beta[free]
    # The ridge covers the block's rounding, and turns a flat direction into a long step to a bound.
    diagonal = np.diagonal(block).astype(np.float64)
    ridge = np.finfo(block.dtype).eps * (4 * size**0.5) * (diagonal + 1e-6 * diagonal.mean() + 1e-200)
    for _ in range(3):
        factor, failed = lapack.dpotrf(block + np.diag(ridge), lower=True, overwrite_a=True)
        if not failed:
            break
        ridge *= 30
    else:
        return False
    whiten = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]

    # Zero is a bound here, because the slope of ε|β| changes there.
    lower = np.where(beta > 0, np.maximum(variables.lower[free], 0), variables.lower[free])
    upper = np.where(beta < 0, np.minimum(variables.upper[free], 0), variables.upper[free])
    slope = variables.gradient[free] - variables.epsilon * np.sign(beta)
    members = np.array([variables.group[free] == g for g in np.unique(variables.group[free])], np.float64)
    slope -= (members @ slope / members.sum(axis=1)) @ members
    step, basis = whiten @ slope, np.empty((size + len(members), size))
    normals, rank = list(members @ whiten.T), 0
    while True:
        checkpoint()
        for normal in normals:
            for _ in range(2):  # once is not enough against a nearly singular K
                normal = normal - (basis[:rank] @ normal) @ basis[:rank]
            basis[rank] = normal / (np.linalg.norm(normal) or 1)
            step -= (basis[rank] @ step) * basis[rank]
            rank += 1
        direction = (step @ whiten) * members.sum(axis=0)
        direction -= (members @ direction / np.maximum(members.sum(axis=1), 1)) @ members
        ends = np.where(direction > 0, upper, lower)
        reach = np.divide(ends - beta, direction, out=np.full(size, np.inf), where=direction != 0)
        first = int(reach.argmin())
        if not reach[first] < 1:
            variables.beta[free] = np.clip(beta + direction, lower, upper)
            return True
        beta = np.clip(beta + reach[first] * direction, lower, upper)
        beta[first], members[:, first] = ends[first], 0
        step *= 1 - reach[first]
        normals = [whiten[:, first]]
