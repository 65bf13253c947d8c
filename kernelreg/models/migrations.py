"""What a model of an earlier format lacks, so that it goes on answering as it did."""

from typing import Any

import numpy as np

from kernelreg.data.samples import Array, prefixed
from kernelreg.kernels.kernel import Kernel


def migrated(state: dict[str, Any], version: int) -> dict[str, Any]:
    """An estimator's fitted state in today's format."""
    if version == 1:
        if "classes_" in state:  # its probabilities have the class weights in them already
            state["decision_weight_"] = np.ones(len(state["classes_"]))
        if (kernel := state["kernel_"]) is not None and (marks := _simple_graphs(kernel)):
            state["kernel_"] = kernel.with_arrays(kernel.arrays | marks)
    return state


def _simple_graphs(kernel: Kernel) -> dict[str, Array]:
    """In format 1, weisfeiler_lehman was trained with parallel edges counted once."""
    marks = {"state.edges_count_once": np.array(True)} if kernel.name == "weisfeiler_lehman" else {}
    for position, part in enumerate(kernel.parts):
        marks |= prefixed(position, _simple_graphs(part))
    return marks
