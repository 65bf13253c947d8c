"""The parts of a model that may be a pipeline."""

from typing import Any

from sklearn.pipeline import Pipeline


def svm_of(model: Any) -> Any:
    return model.steps[-1][1] if isinstance(model, Pipeline) else model


def steps_of(model: Any) -> Any:
    """The pipeline's earlier steps, if there are any."""
    return model[:-1] if isinstance(model, Pipeline) and len(model) > 1 else None


def prefix_of(model: Any) -> str:
    return f"{model.steps[-1][0]}__" if isinstance(model, Pipeline) else ""
