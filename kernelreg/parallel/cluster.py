"""Work on a Dask cluster. Dask schedules it, and repeats it when a worker is lost."""

import pickle
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from kernelreg.errors import KernelregError
from kernelreg.parallel.threads import limited

Result = TypeVar("Result")


def is_dask_array(X: Any) -> bool:
    module = sys.modules.get("dask.array")
    return module is not None and isinstance(X, module.Array)


def on_cluster() -> bool:
    """Whether the caller is inside `joblib.parallel_config(backend="dask")`."""
    if "distributed" not in sys.modules:
        return False
    from joblib.parallel import get_active_backend

    return type(get_active_backend()[0]).__name__ == "DaskDistributedBackend"


class Parcel:
    """A function that is unpacked only inside its task, where a missing plugin can be reported by name."""

    def __init__(self, work: Callable[..., Any], kernel: object) -> None:
        import cloudpickle  # type: ignore[import-untyped]

        self.packed, self.kernel = cloudpickle.dumps(work), repr(kernel)

    def __call__(self, *arguments: Any) -> Any:
        from joblib import parallel_config

        try:
            work = pickle.loads(self.packed)
        except ImportError as error:
            raise KernelregError(
                f"A worker cannot load the kernel {self.kernel}: {error}. Install its plugin on every worker."
            ) from None
        with parallel_config(backend="sequential"), limited():
            return work(*arguments)


def across_cluster(work: Callable[[slice], dict[int, Result]], most: int, kernel: object) -> list[Result]:
    """The numbered results of `work` on each share of its jobs. Shares are few, as each carries the data."""
    from joblib import Parallel, delayed, effective_n_jobs

    parcel, shares = Parcel(work, kernel), min(most, 3 * effective_n_jobs(-1))
    done = Parallel(n_jobs=-1, batch_size=1)(delayed(parcel)(slice(at, None, shares)) for at in range(shares))
    results = {number: result for share in done for number, result in share.items()}
    return [results[number] for number in range(len(results))]
