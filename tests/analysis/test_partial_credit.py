"""Scores such as 0, 2, 5 and half points, from the files to the folder and back."""

import io

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import qml

QUICK = ["--max-score", "5", "--n-init", "1", "--diagnosis", "plug_in"]


@pytest.fixture
def scores(small, tmp_path, monkeypatch):
    """The second step of I1 needs B, which steps.csv gets wrong."""
    X, _, q = small
    X = X.assign(I1=X["I1"] * (2 + 3 * X["I2"]), I3=X["I3"] * (1 + X["I7"]) / 2)
    monkeypatch.chdir(tmp_path)
    X.to_csv("x.csv")
    q.to_csv("q.csv")
    pd.concat([q.assign(step=1), q.loc[["I1", "I3"]].assign(step=2)]).to_csv("steps.csv")
    return X


def test_tables_speak_in_points_and_a_q_matrix_by_step_comes_back(scores, command):
    assert command("analyze", "x.csv", "steps.csv", "--method", "gdi", *QUICK).status == 0
    items = pd.read_csv("results/items.csv", index_col=0)
    np.testing.assert_allclose(items["mean_score"], scores.mean())
    np.testing.assert_allclose(items["expected_score"], scores.mean(), atol=0.05)
    chances = pd.read_csv("results/score_probabilities.csv").fillna("")
    assert chances.groupby("item")["score"].agg(set).tolist() == [{0, 2, 5}, {0, 0.5, 1}]
    np.testing.assert_allclose(chances.groupby(["item", "mastered"])["probability"].sum(), 1)
    assert pd.read_csv("results/parameters.csv").query("of == 'I1, step 2'")["score"].eq(5).all()
    top = chances.query("item == 'I1' and mastered == 'A, B'")
    assert 1 - items.loc["I1", "slip"] == pytest.approx(top["score"] @ top["probability"] / 5)
    scored = command("score", "results/model.skops", "x.csv").out
    mastery = pd.read_csv("results/mastery.csv").drop(columns="in_fit")
    assert_frame_equal(pd.read_csv(io.StringIO(scored)), mastery)

    revised = pd.read_csv("results/revised_q_matrix.csv", index_col=["item", "step"])
    assert revised.loc[("I1", 2), "B"] == 1
    printed = command("revise", "x.csv", "steps.csv", "--method", "gdi", *QUICK).out
    assert_frame_equal(pd.read_csv(io.StringIO(printed), index_col=["item", "step"]), revised)
    for files in ("results/revised_q_matrix.csv", "steps.csv --review results/review_sheet.csv"):
        again = "analyze", "x.csv", *files.split(), "--method", "none", "--out", "again"
        assert command(*again, *QUICK).status == 0
        assert_frame_equal(qml.load("again/model.skops").q, revised, check_dtype=False)


@pytest.mark.parametrize("q", ["q.csv", "steps.csv"])
def test_impute_refuses_scores(scores, command, q):
    result = command("impute", "x.csv", q)
    assert result.status == 2 and "For partial credit, add --draws" in result.err


def test_persons_set_aside_are_counted_whatever_their_points(scores, small):
    scores.iloc[0] = [5, *[np.nan] * 9]
    analysis = qml.analyze(scores, small[2], max_score=5, method=None, diagnosis="plug_in")
    bands = analysis.mastery["A_band"].value_counts()
    assert not analysis.mastery["in_fit"].iloc[0]
    assert analysis.attributes.loc["A", "mastered"] == bands["mastered"]
