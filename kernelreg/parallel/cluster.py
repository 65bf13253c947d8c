"""Work on a Dask cluster. Dask schedules it, and repeats it when a worker is lost."""

import pickle
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from kernelreg.errors import KernelregError
from kernelreg.parallel.threads import limited

Item = TypeVar("Item")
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


def across_cluster(
    work: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item], kernel: object
) -> list[Result]:
    """`work` on batches of the items. There are few batches, because each carries the data with it."""
    from joblib import Parallel, delayed, effective_n_jobs

    parcel, batches = Parcel(work, kernel), min(len(items), 3 * effective_n_jobs(-1))
    done = Parallel(n_jobs=-1, batch_size=1)(delayed(parcel)(items[b::batches]) for b in range(batches))
    return [done[i % batches][i // batches] for i in range(len(items))]
