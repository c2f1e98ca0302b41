import warnings

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import qml
from qml.errors import DataWarning, InputError
from qml.report import lettering


@pytest.fixture
def ax():
    return Figure().subplots()


def labels(axis):
    return [text.get_text() for text in axis.get_ticklabels()]


def test_heat_map_marks_changes_and_doubts(ax):
    q = pd.DataFrame([[1, 0], [1, 1], [0, 1]], ["a", "b", "c"], ["A", "B"])
    chances = pd.DataFrame([[1, 0.9], [0.1, 0.97], [0.3, 0.999]], q.index, q.columns)
    assert qml.plot_q_matrix(q, (chances > 0.5)[::-1], chances[["B", "A"]], ax=ax) is ax
    texts = [text.get_text() for text in ax.texts]
    assert texts == [">99%", "added\nneed 90%", "removed\nneed 10%", "97%", "30%", ">99%"]
    assert [patch.get_linestyle() == "solid" for patch in ax.patches] == [True, True, False]
    assert (labels(ax.xaxis), labels(ax.yaxis)) == (["A", "B"], ["a", "b", "c"])


def test_mesa_marks_both_vectors(ax):
    rows = [("10", 0.5, True, False), ("11", 1.0, False, True)]
    mesa = pd.DataFrame(rows, columns=["q_vector", "pvaf", "expert", "revised"]).assign(item="E1")
    qml.plot_mesa(mesa, "e1", ["A", "B"], ax=ax)
    assert [line.get_ydata().tolist() for line in ax.lines] == [[0.5, 1], [0.5], [1]]
    assert labels(ax.yaxis)[-2:] == ["A", "B"]


def test_mesa_knows_the_attributes_names(ax, school):
    qml.plot_mesa(school.analysis.revised.mesa, "Q10", ax=ax)
    assert labels(ax.yaxis)[-3:] == school.q.columns.tolist()


@pytest.mark.parametrize(("n_attributes", "n_bars"), [(2, 4), (6, 32)])
def test_item_bars_are_the_models_chances(ax, n_attributes, n_bars):
    q = np.vstack([np.ones(n_attributes), np.eye(n_attributes), np.eye(n_attributes)])
    model = qml.GDINA(q, "dina", n_init=1, diagnosis="plug_in").fit(
        qml.simulate(q=q, n_persons=200).responses.to_numpy()
    )
    heights = [bar.get_height() for bar in qml.plot_item(model, "Item1", ax=ax).patches]
    guess, slip = model.item_parameters_.loc["Item1", ["guess", "slip"]]
    assert heights == pytest.approx([guess] * (n_bars - 1) + [1 - slip])


@pytest.mark.parametrize("diagnosis", ["plug_in", "posterior"])
def test_item_intervals_are_binomial_where_mastery_is_plain(ax, diagnosis):
    masters = np.repeat([0, 1], 200)
    right = np.r_[np.repeat([0, 1], [160, 40]), np.repeat([0, 1], [60, 140])]
    model = qml.GDINA([[1]] * 7, diagnosis=diagnosis).fit(np.column_stack([right, *[masters] * 6]))
    lines = qml.plot_item(model, "Item1", ax).collections[0].get_segments()
    margins = [np.ptp(line[:, 1]) / 2 for line in lines]
    assert margins == pytest.approx(1.96 * np.sqrt(np.array([0.16, 0.21]) / 200), rel=0.3)


def test_mastery_bars_are_shares(ax):
    bands = {"not_mastered": 1, "uncertain": 2, "probably_mastered": 3, "mastered": 4}
    qml.plot_mastery(pd.DataFrame(bands, ["A"]), ax=ax)
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([0.4, 0.3, 0.2, 0.1])


def test_mastery_bars_from_probabilities(ax):
    qml.plot_mastery(pd.DataFrame({"A": [0.1, 0.2, 0.7, 0.9, np.nan]}), ax=ax)
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([0.25, 0.25, 0, 0.5])
    assert labels(ax.yaxis) == ["A"]


def test_gaps_are_stacked(ax):
    qml.plot_gaps(pd.DataFrame({"answered": [5], "skipped": 2, "not_given_or_reached": 3}), ax=ax)
    assert [patch.get_data().values[0] for patch in ax.patches] == pytest.approx([0.3, 0.5])


def test_every_plot_draws_any_name_on_its_own_figure(hostile):
    if not lettering._font_with("分"):
        pytest.skip("no Chinese font is installed")
    analysis, item = hostile.analysis, hostile.q.index[2]
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph|No installed font|constrained_layout")
        for ax in (
            qml.plot_q_matrix(hostile.q),
            qml.plot_mesa(analysis.revised.mesa, item, hostile.q.columns),
            qml.plot_item(analysis.model, item),
            qml.plot_mastery(analysis.attributes),
            qml.plot_gaps(analysis.gaps.by_item),
            qml.plot_gap_patterns(analysis.gaps.patterns),
        ):
            ax.figure.canvas.draw()
            assert not "".join([ax.get_title(), *labels(ax.xaxis), *labels(ax.yaxis)]).isascii()
            pyplot.close(ax.figure)


def test_without_a_chinese_font_only_the_report_can_do_without(hostile, ax, monkeypatch):
    monkeypatch.setattr(lettering, "_font_with", lambda letter: None)
    with pytest.warns(DataWarning, match="install Noto Sans CJK"):
        qml.plot_q_matrix(hostile.q, ax=ax)
    with warnings.catch_warnings(action="error"):
        assert "分数加法" in hostile.analysis.report()


def test_long_names_keep_both_ends():
    assert (
        lettering.label("Converting a whole number to a fraction, 2")
        == "Converting a whol…ction, 2"
    )
    assert lettering.width(lettering.label("分" * 40)) <= 26
    assert lettering.label("two\nlines\x00") == "two lines"


def test_wrong_input_is_named(hostile, ax):
    analysis = hostile.analysis
    for plot, arguments, message in [
        (qml.plot_item, (analysis.model, "absent"), "'absent', but the Q-matrix has no such item"),
        (qml.plot_item, (analysis, "第3题"), r"fitted qml\.GDINA"),
        (qml.plot_mesa, (analysis.items, "第3题"), "QMatrixReviser.mesa"),
        (qml.plot_mesa, (analysis.revised.mesa, "第3题", ["A"]), "3 attributes"),
        (qml.plot_q_matrix, (hostile.q, hostile.q[:2]), "shape"),
        (qml.plot_mastery, (analysis.mastery,), "as from predict_proba"),
    ]:
        with pytest.raises(InputError, match=message):
            plot(*arguments, ax=ax)


def test_notebook_display_keeps_names_as_text(hostile):
    for shown in (hostile.analysis, hostile.analysis.cleaned):
        page = shown._repr_html_()
        assert "<table" in page and "&lt;i" in page and "<img" not in page and "<iframe" not in page


def test_dif_is_drawn_with_the_flagged_item_first(ax):
    columns = {"effect": [0.3, 0.1], "flagged": [False, True], "statistic": 1}
    table = pd.DataFrame(columns | {"success_f": [0.2, 0.6], "success_m": [0.5, 0.7]}, ["a", "b"])
    assert labels(qml.plot_dif(table, ax).yaxis) == ["b", "a"] and len(ax.patches) == 1
    assert [line.get_xdata().tolist() for line in ax.lines] == [[0.6, 0.2], [0.7, 0.5]]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["f", "m"]


def test_score_probabilities_are_the_shares_of_clear_masters_and_others(ax):
    masters = np.repeat([0, 1], 100)
    scores = np.r_[np.repeat([0, 2, 5], [70, 20, 10]), np.repeat([0, 2, 5], [10, 30, 60])]
    model = qml.GDINA([[1]] * 5, max_score=5).fit(np.column_stack([scores, *[masters] * 4]))
    bars = qml.plot_score_probabilities(model, "Item1", ax).containers
    assert [bar.get_label() for bar in bars] == ["5", "2", "0"]
    expected = [[0.1, 0.6], [0.2, 0.3], [0.7, 0.1]]
    np.testing.assert_allclose([bar.datavalues for bar in bars], expected, atol=0.01)
