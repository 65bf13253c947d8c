"""The kernels that ship with the package. They arrive through the public hook, like any plugin's."""

from kernelreg import Kernel, hookimpl
from kernelreg.builtin import (
    angular,
    categorical,
    coordinates,
    dot_product,
    gapped,
    graphs,
    histograms,
    mismatch,
    positional,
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
        *(sets.Tanimoto, sets.Jaccard, categorical.Categorical),
        *(
            spectrum.Spectrum,
            mismatch.Mismatch,
            gapped.Gapped,
            subsequence.Subsequence,
            positional.WeightedDegree,
        ),
        series.GlobalAlignment,
        *(graphs.WeisfeilerLehman, graphs.ShortestPath),
    ]
