"""The one picture that suits a model."""

from collections.abc import Sequence
from typing import Any

from kernelreg.plots.decision import boundary
from kernelreg.plots.lifting import lift, obstacle
from kernelreg.plots.regression import tube
from kernelreg.plots.scene import Scene


def picture(
    model: Any, X: Any, y: Any = None, names: Sequence[str] | None = None, labels: Sequence[str] | None = None
) -> Any:
    """The tube of a regression, the lift if a feature map adds to one or two columns, else the boundary."""
    scene = Scene(model, X, y, names, labels)
    if not hasattr(scene.svm, "decision_function"):
        return tube(model, X, y, names)
    lifted = scene.width in (1, 2) and not obstacle(scene) and scene.svm.kernel_.name != "linear"
    return (lift if lifted else boundary)(model, X, y, names, labels)
