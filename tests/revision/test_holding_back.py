"""The reviser holds back where right entries look wrong, and judges nothing that it cannot see."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import qml
from qml.revision.correlations import ItemCorrelations, closest_correlations

SKILLS = np.arange(18) % 3
Q = np.eye(3, dtype=int)[SKILLS]


def answers(correlation, seed=0):
    """The first two of three skills have this correlation."""
    generator = np.random.default_rng(seed)
    covariance = [[1, correlation, 0.4], [correlation, 1, 0.4], [0.4, 0.4, 1]]
    mastered = generator.multivariate_normal(np.zeros(3), covariance, 1500) > 0
    return generator.random((1500, 18)) < np.where(mastered[:, SKILLS], 0.85, 0.15)


def test_the_closest_correlation_is_the_heterotrait_monotrait_ratio():
    values = np.array([[0.4, 0.3, 0.1], [0.3, 0.9, 0.2], [0.1, 0.2, 0.5]])[np.ix_(SKILLS, SKILLS)]
    correlations = ItemCorrelations(None, None, values, None, 1 - np.eye(18))
    expected = [0.3 / 0.6, 0.3 / 0.6, 0.2 / 0.45**0.5]
    np.testing.assert_allclose(closest_correlations(correlations, Q), expected)
    assert closest_correlations(correlations, Q[:, [0, 0, 2]])[:2].tolist() == [1, 1]


def test_attributes_that_are_nearly_one_get_no_verdicts():
    distinct, twins = (qml.QMatrixReviser(Q).fit(answers(at)).verdicts_ for at in (0.4, 0.99))
    assert (distinct == "supported").mean() > 0.9
    assert (twins[:, :2] == "cannot tell").all() and (twins[:, 2] == "supported").any()


def test_an_attribute_that_plays_no_part_gets_no_verdicts():
    formats = np.arange(18) // 3 % 2
    verdicts = qml.QMatrixReviser(np.column_stack([Q, formats])).fit(answers(0.4)).verdicts_
    assert (verdicts[:, 3] == "cannot tell").all() and (verdicts[:, :3] == "supported").any()


def test_few_items_of_pisa_are_moved_to_another_subject(dataset):
    X, q = dataset("pisa12_deu")
    assert qml.QMatrixReviser(q).fit(X).changes_["item"].nunique() <= 3


@pytest.fixture(scope="module")
def mistagged():
    """The answers are coin flips, so only the wording can show that the first item is misfiled."""
    topics = ["add the two fractions", "find the area of the triangle", "solve the equation for x"]
    items = [f"I{number}" for number in range(30)]
    q = pd.DataFrame(np.eye(3, dtype=int)[np.arange(30) % 3], items, ["A", "B", "C"])
    q.iloc[0] = 0, 1, 0
    texts = pd.Series([f"{number}. Now {topics[number % 3]}." for number in range(30)], items)
    return pd.DataFrame(np.random.default_rng(0).integers(2, size=(200, 30)), None, items), q, texts


def test_the_wording_is_taken_from_the_q_matrix_and_named_as_the_source(mistagged, tmp_path):
    X, q, texts = mistagged
    q.assign(text=texts).rename_axis("item").to_csv(tmp_path / "q.csv")
    q = qml.read_q_matrix(tmp_path / "q.csv")
    qml.save(qml.QMatrixReviser(q).fit(X), tmp_path / "reviser.skops")
    sheet = qml.load(tmp_path / "reviser.skops").review(X, []).query("reason == 'probably wrong'")
    assert sheet["advice"].tolist() == ["I0 needs A instead of B"] * 2
    assert set(sheet["source"]) <= {"wording", "both"}
    with pytest.raises(qml.InputError, match="not saved"):
        qml.load(tmp_path / "reviser.skops").compare(X)
    reason = qml.QMatrixReviser(q).fit(X).review(X, []).loc[0, "similar_items"]
    assert reason.count("(A)") == 3
    assert qml.QMatrixReviser(q, item_texts={}).fit(X).sources_ is None


def test_the_commands_read_the_wording_with_the_encoder_named(mistagged, tmp_path, command):
    X, q, texts = mistagged
    files = tmp_path / "x.csv", tmp_path / "q.csv"
    X.rename_axis("person").to_csv(files[0])
    q.assign(text=texts).rename_axis("item").to_csv(files[1])
    assert "I0 needs A instead of B" in command("revise", *files).err
    with patch("qml.wording.encoders._load", side_effect=qml.InputError("not loaded")) as load:
        for name, out in ("revise", "revised.csv"), ("analyze", "results"):
            result = command(name, *files, "--encoder", "mine", "--out", tmp_path / out)
            assert result.status == 2 and "not loaded" in result.err
    load.assert_called_with("mine")


def test_the_notebook_view_has_one_line_for_a_swap(mistagged):
    X, q, texts = mistagged
    view = qml.QMatrixReviser(q, item_texts=texts).fit(X)._repr_html_()
    assert "changes 1 of 30 items" in view and view.count("I0 needs A instead of B") == 1


def test_an_encoder_without_any_wording_is_refused(mistagged):
    X, q, _ = mistagged
    with pytest.raises(qml.InputError, match="no wording"):
        qml.QMatrixReviser(q, encoder="mine").fit(X)
    with pytest.raises(qml.InputError, match="no wording"):
        qml.analyze(X, q, encoder="mine")


def test_shuffled_wording_changes_nothing(mistagged):
    X, q, texts = mistagged
    shuffled = texts.sample(frac=1, random_state=0).set_axis(q.index)
    alone, joined = (qml.QMatrixReviser(q, item_texts=at).fit(X) for at in (None, shuffled))
    pd.testing.assert_frame_equal(alone.probabilities_, joined.probabilities_)
