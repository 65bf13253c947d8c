"""A kernelreg plugin: a plain kernel, one with a feature map, and one that the validator refuses."""

import numpy as np

import kernelreg


@kernelreg.kernel
def sech(x, y, *, width: float = kernelreg.positive(1.5)):
    """Π sech((xᵢ − yᵢ) / width): a bell in each column, with heavier tails than rbf.

    It is valid because the Fourier transform of sech is again a sech, which is positive.
    """
    decay = np.exp(-np.abs(x - y) / width)
    return np.prod(2 * decay / (1 + decay**2))


def parabola_features(x, *, offset):
    return np.concatenate([[offset], np.sqrt(2 * offset) * x, np.outer(x, x).ravel()])


@kernelreg.kernel(feature_map=parabola_features)
def parabola(x, y, *, offset: float = kernelreg.nonnegative(0.5)):
    """(x·y + offset)²: boundaries that are conic sections.

    Its feature map is checked against it, and lets a tall table train through the features.
    """
    return (np.dot(x, y) + offset) ** 2


@kernelreg.kernel
def dome(x, y, *, radius: float = kernelreg.positive(3.0)):
    """max(0, 1 − ‖x − y‖² / radius²): not positive semi-definite, so it is refused.

    This is Epanechnikov's smoothing kernel. It is symmetric, never negative and largest at x = y, and still
    no inner product: `kernelreg validate dome` shows a few points that prove it.
    """
    return max(0.0, 1 - np.sum((x - y) ** 2) / radius**2)


@kernelreg.hookimpl
def kernelreg_kernels():
    return [sech, parabola, dome]
