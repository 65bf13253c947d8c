"""The kernels that ship with the package. They arrive through the public hook, like any plugin's."""

from kernelreg import Kernel, hookimpl
from kernelreg.builtin import (
    angular,
    coordinates,
    dot_product,
    graphs,
    histograms,
    mismatch,
    radial,
    series,
    sets,
    spectrum,
    subsequence,
)


@hookimpl
def kernelreg_kernels() -> list[type[Kernel]]:
    return [
        *(dot_product.Linear, dot_product.Polynomial, dot_product.Sigmoid),
        *(radial.RBF, radial.Laplacian, radial.Matern, radial.RationalQuadratic),
        *(angular.Cosine, angular.Arccos),
        *(coordinates.Periodic, coordinates.Anova),
        *(histograms.Chi2, histograms.Intersection, histograms.Hellinger, histograms.Minmax),
        *(sets.Tanimoto, sets.Jaccard),
        *(spectrum.Spectrum, mismatch.Mismatch, subsequence.Subsequence),
        series.GlobalAlignment,
        graphs.WeisfeilerLehman,
    ]
