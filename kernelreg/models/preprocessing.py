"""scikit-learn's other steps, which skops stores without pickle."""

import io
import zipfile
from typing import Any

import numpy as np

from kernelreg.data.samples import Array
from kernelreg.errors import InputError, optional

# skops itself trusts scikit-learn's estimators, numpy's ufuncs and plain data. These are as harmless.
ALSO_TRUSTED = {
    *("builtins.object", "numpy.dtype", "numpy.number"),
    *("scipy.interpolate._bsplines.BSpline", "scipy._lib.array_api_compat.numpy._aliases.asarray"),
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.compose._column_transformer._RemainderColsList",
    *(
        f"sklearn.feature_selection._univariate_selection.{name}"
        for name in ("chi2", "f_classif", "f_regression")
    ),
    *(f"sklearn.feature_selection._mutual_info.mutual_info_{name}" for name in ("classif", "regression")),
}


def packed_step(step: Any) -> Array:
    skops = optional("skops.io", f"Saving a {type(step).__name__}", "skops")
    try:
        content = skops.dumps(step)
    except Exception as error:
        raise InputError(f"This {type(step).__name__} cannot be saved: {error}") from None
    _require_trusted(skops, content, f"This {type(step).__name__} cannot be saved")
    return np.frombuffer(content, np.uint8)


def unpacked_step(packed: Array, name: str) -> Any:
    skops, content = optional("skops.io", f"A model with a {name}", "skops"), packed.tobytes()
    try:
        if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist()) > len(content):
            raise ValueError("a step that unpacks to more than it holds")
    except zipfile.BadZipFile as error:
        raise ValueError(error) from None
    return skops.loads(content, trusted=_require_trusted(skops, content, f"The model's {name} is not loaded"))


def _require_trusted(skops: Any, content: bytes, refusal: str) -> list[str]:
    unknown: list[str] = skops.get_untrusted_types(data=content)
    if others := sorted(set(unknown) - ALSO_TRUSTED):
        raise InputError(f"{refusal}: it holds {', '.join(others)}, and a model file never runs such code.")
    return unknown
