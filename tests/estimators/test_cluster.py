"""A real cluster of two worker processes gives what one machine gives."""

import importlib
import os
import sys

import dask.array as da
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.datasets import make_classification

from kernelreg import SVC, SVR, InputError, KernelregError, get_kernel, tune
from kernelreg.parallel.progress import watching

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.xdist_group("cluster")]

X, y = make_classification(900, 6, n_informative=4, n_classes=4, random_state=0)
PLUGIN = """
import os, pathlib
import numpy as np
import kernelreg

@kernelreg.kernel(block=True, feature_map=lambda x: np.append(x, x**2))
def squares(A, B):
    fuse = pathlib.Path(__file__).with_name(f"fuse-{os.getpid()}")
    if fuse.exists():
        fuse.unlink()
        os._exit(1)
    return A @ B.T + A**2 @ B.T**2
"""


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 100}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        yield client


def plugin(folder, name, client=None):
    (folder / f"{name}.py").write_text(PLUGIN)
    sys.path.append(str(folder))
    if client:
        client.wait_for_workers(2)
        client.upload_file(str(folder / f"{name}.py"))
    return importlib.import_module(name).squares


def test_class_pairs_and_tuning(client, tmp_path):
    kernel, grid = plugin(tmp_path, "everywhere", client), {"C": [0.1, 1]}
    with joblib.parallel_config(backend="dask"):
        far = SVC(kernel=kernel).fit(X, y), tune(SVC(kernel=kernel), X, y, grid, cv=3)
    assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    np.testing.assert_array_equal(far[0].dual_coef_, SVC(kernel=kernel).fit(X, y).dual_coef_)
    near = tune(SVC(kernel=kernel), X, y, grid, cv=3)
    np.testing.assert_allclose(
        far[1].cv_results_["mean_test_score"], near.cv_results_["mean_test_score"], atol=3e-3
    )


@pytest.mark.parametrize("method", ["predict", "decision_function", "predict_proba"])
def test_prediction_is_a_lazy_array(client, method):
    predict = getattr(SVC(probability=True).fit(X, y), method)
    lazy = predict(da.from_array(X, chunks=((300, 0, 1, 599), 4)))
    assert lazy.shape == predict(X).shape
    np.testing.assert_allclose(lazy.compute(), predict(X))


@pytest.mark.parametrize(("estimator", "target"), [(SVC, y % 2), (SVR, X[:, 0] ** 2)])
def test_the_feature_route_trains_on_chunks(client, estimator, target):
    kernel, weights = get_kernel("nystroem(rbf, rank=15)"), np.arange(len(X)) % 3
    far = estimator(kernel=kernel).fit(da.from_array(X, chunks=(450, -1)), da.from_array(target), weights)
    near = estimator(kernel=kernel, solver="features").fit(X, target, weights)
    np.testing.assert_allclose(far.primal_, near.primal_, atol=1e-5)
    np.testing.assert_allclose(far.predict(X), near.predict(X), atol=1e-5)


def test_a_bad_row_is_placed_in_the_whole_array(client):
    rows = X.copy()
    rows[510, 2] = np.nan
    with pytest.raises(InputError, match="Row 510 has NaN"):
        SVC().fit(X, y).predict(da.from_array(rows, chunks=(250, -1))).compute()


def test_a_dask_array_needs_a_feature_map(client):
    with pytest.raises(InputError, match="nystroem"):
        SVC().fit(da.from_array(X), y)


def test_a_worker_without_the_plugin_names_it(client, tmp_path):
    model = SVC(kernel=plugin(tmp_path, "only_here")).fit(X, y)
    with pytest.raises(KernelregError, match=r"squares.*only_here"):
        model.predict(da.from_array(X)).compute()
    with pytest.raises(KernelregError, match=r"squares.*only_here"):
        model.fit(da.from_array(X), y)
    with joblib.parallel_config(backend="dask"), pytest.raises(KernelregError, match=r"squares.*only_here"):
        model.fit(X, y)


def test_a_worker_dies_among_the_class_pairs(client, tmp_path, monkeypatch):
    monkeypatch.setattr("kernelreg.validation.data.TESTED_ROWS", 100)  # or no worker would call the kernel
    kernel = plugin(tmp_path, "fragile", client)
    before = set(client.run(os.getpid).values())
    light_fuse = (
        "import fragile, os, pathlib; pathlib.Path(fragile.__file__).with_name(f'fuse-{os.getpid()}').touch()"
    )
    client.run(exec, light_fuse, {}, workers=list(client.nthreads())[:1])
    with joblib.parallel_config(backend="dask"):
        far = SVC(kernel=kernel).fit(X, y)
    client.wait_for_workers(2)
    assert set(client.run(os.getpid).values()) != before
    np.testing.assert_array_equal(far.dual_coef_, SVC(kernel=kernel).fit(X, y).dual_coef_)


def test_a_worker_dies_with_its_chunks(client):
    def kill_one(label, done, total):
        if label == "solving" and done == 5:
            holder = next(worker for worker, keys in client.has_what().items() if keys)
            killed.append(client.restart_workers([holder]))

    killed, labels = [], y % 2
    with watching(kill_one):
        far = SVC(kernel="linear", n_jobs=1).fit(da.from_array(X, chunks=(450, -1)), labels)
    assert killed
    np.testing.assert_allclose(
        far.coef_, SVC(kernel="linear", solver="features").fit(X, labels).coef_, atol=1e-5
    )
