"""What is drawn lies where the model says."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.contour import ContourSet
from scipy.sparse import csr_array
from sklearn.datasets import make_blobs, make_circles
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kernelreg import SVC, SVR, InputError, NuSVR, OneClassSVM, from_feature_map, plots

X, Y = make_circles(60, noise=0.05, factor=0.4, random_state=0)


def drawn(ax, label):
    return next(artist for artist in ax.get_children() if str(artist.get_label()).strip().startswith(label))


def test_contours_are_the_boundary_and_margins_in_the_datas_own_units():
    frame = pd.DataFrame(X * [100, 1] + 7, columns=["mass", "size"])
    model = make_pipeline(StandardScaler(), SVC(C=10)).fit(frame, Y)
    (ax,) = plots.boundary(model, frame, Y).axes
    contours = [found for found in ax.get_children() if isinstance(found, ContourSet)]
    assert {found.levels[0] for found in contours} == {0, 1} and ax.get_xlabel() == "mass"
    for found in contours:
        points = pd.DataFrame(found.get_paths()[0].vertices, columns=frame.columns)
        assert np.abs(model.decision_function(points)) == pytest.approx(found.levels[0], abs=0.01)
    assert np.array_equal(
        drawn(ax, "support vector").get_offsets(), frame.to_numpy()[np.sort(model[-1].support_)]
    )


def test_strings_lie_at_their_decision_values():
    texts, y = ["aab", "aaa", "abb", "bbb"], [0, 0, 1, 1]
    model = SVC(kernel="spectrum(k=1)").fit(texts, y)
    (ax,) = plots.boundary(model, texts, y).axes
    assert drawn(ax, "1").get_offsets()[:, 0].tolist() == pytest.approx(model.decision_function(texts[2:]))
    assert "Projected" in ax.get_title()


@pytest.mark.parametrize(
    ("width", "classes", "form"),
    [(1, 3, np.array), (2, 3, csr_array), (5, 3, np.array), (60, 3, np.array), (5, 2, csr_array)],
)
def test_every_row_is_drawn_at_any_width(width, classes, form):
    X, y = make_blobs(45, width, centers=classes, random_state=0)
    for model in (SVC().fit(form(X), y), OneClassSVM().fit(form(X))):
        (ax,) = plots.boundary(model, form(X), y).axes
        rows = [len(found.get_offsets()) for found in ax.collections if found.get_zorder() == 3]
        assert sum(rows) == 45 and ("rojected" in ax.get_title()) == (width > 2)


@pytest.mark.parametrize("model", [SVR(epsilon=0.3), NuSVR(nu=0.3)])
def test_the_tube_holds_just_the_rows_that_are_not_support_vectors(model):
    x, y = X[:, :1], np.sin(3 * X[:, 0]) + X[:, 1] / 2
    (ax,) = plots.tube(model.fit(x, y), x, y).axes
    inside = drawn(ax, "tube").get_paths()[0].contains_points(np.column_stack([x, y]))
    assert np.delete(inside, model.support_).all()
    assert not inside[model.support_[np.abs(model.dual_coef_[0]) == model.C]].any()


def test_the_lifted_boundary_is_the_models():
    x, y = np.arange(11.0)[:, None], np.abs(np.arange(11) - 5) <= 2
    kernel = from_feature_map(lambda x: [3, x[0], (x[0] - 5) ** 2], dim=1)
    lifted, _ = plots.lift(SVC(kernel=kernel, C=1000).fit(x, y), x, y).axes
    heights = sorted(line.get_ydata().mean() for line in lifted.lines)
    assert heights == pytest.approx([4, 6.5, 9], abs=0.01)


@pytest.mark.parametrize("coef0", [0, 1])
def test_a_longer_map_is_drawn_in_three_dimensions(coef0):
    model = SVC(kernel="poly", degree=2, coef0=coef0).fit(X, Y)
    assert [ax.name for ax in plots.picture(model, X, Y).axes] == ["3d", "rectilinear"]
    with pytest.raises(InputError, match="no feature map"):
        plots.lift(SVC().fit(X, Y), X, Y)


def test_labels_are_not_read_as_mathematics(tmp_path):
    y = np.array([r"$\nonsense{$", "_hidden\x1b"])[Y]
    figure = plots.boundary(SVC().fit(X, y), X, y, names=["$a_$", "b"])
    plots.write(figure, tmp_path / "p.svg")
    assert figure.axes[0].get_legend().get_texts()[1].get_text().strip() == "_hidden\\x1b"


def test_a_heat_map_keeps_the_best_over_further_parameters():
    params = [{"C": C, "gamma": gamma, "x": x} for C in (10, 2) for gamma in (3, 2, 1) for x in (0, 1)]
    scores = [np.nan, np.nan, *range(10)]
    (grid,) = plots.score_grids({"params": params, "mean_test_score": scores})
    assert (grid.rows, grid.columns) == (["2", "10"], ["1", "2", "3"])
    assert np.array_equal(grid.scores, [[9, 7, 5], [3, 1, np.nan]], equal_nan=True)


def test_a_gram_matrix_shows_its_least_eigenvalue_or_that_it_has_none():
    assert "least is -1" in plots.gram([[1, 2], [2, 1]]).axes[1].get_title()
    broken = np.array([[np.inf, 1], [np.nan, 1]])
    assert "not finite" in plots.gram(broken, mapped=np.eye(2)).axes[1].texts[0].get_text()
