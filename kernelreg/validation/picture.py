"""The matrices that illustrate a report."""

import numpy as np

from kernelreg.data.domains import Vectors
from kernelreg.data.samples import Array, Samples, each, objects
from kernelreg.kernels.kernel import Kernel
from kernelreg.validation.conduct import copied
from kernelreg.validation.data import spread_rows
from kernelreg.validation.probes import space_for
from kernelreg.validation.report import SPECTRAL, Report
from kernelreg.validation.thorough import LONGEST_CHECKED_MAP, fitted_for_probes
from kernelreg.validation.trial import Trial, attempt

SAMPLES = 40


def matrices(kernel: Kernel, X: Samples | None, report: Report, seed: int) -> tuple[Array, Array | None]:
    """The Gram matrix, and the same by the feature map if there is one. NaN stands for a failure.

    A negative eigenvalue is shown on its witness alone. Any other witness leads some data or probes.
    """
    witness, vectors = (
        report.witness if isinstance(report.witness, list) and len(report.witness) <= 2000 else [],
        isinstance(kernel.domain, Vectors),
    )
    width = len(witness[0]) if witness and vectors else 2
    kernel, like = next(fitted_for_probes(kernel, X, (width,), seed))
    if report.verdict not in SPECTRAL or not witness:
        more = (
            space_for(kernel.domain, like, seed).cloud(SAMPLES) if X is None else X[spread_rows(X, SAMPLES)]
        )
        witness = [*witness, *each(more)]
    samples = np.array(witness) if vectors else objects(witness)
    trial = Trial(kernel, None, LONGEST_CHECKED_MAP)
    with trial.watching():
        K = attempt(lambda: trial.gram(copied(samples)))
        mapped = attempt(trial.mapped, samples) if kernel.has_features else None
    return np.full((len(witness),) * 2, np.nan) if K is None else K, mapped
