from math import log

import numpy as np
import pandas as pd
import pytest

import qml
from qml.imputation.conformity import response_conformity


def test_rci_worked_by_hand():
    test = qml.simulate(n_attributes=1, n_items=5, n_persons=200)
    model = qml.GDINA(test.q_matrix, "dina").fit(test.responses)
    model.item_probabilities_ = [np.array([0.2, 0.9])] * 5
    rows = [[1, 1, 1, 1, 1], [1, 1, 1, 1, 0], [1, 0, 0, 0, np.nan], [np.nan] * 5]
    X = pd.DataFrame(rows, list("abcd"), test.q_matrix.index)
    index = response_conformity(model, X)
    assert index.index.tolist() == list("abcd")
    assert index.tolist() == pytest.approx([0, log(9), log(4), np.nan], nan_ok=True)
    per_answer = response_conformity(model, X, per_answer=True)
    assert per_answer.tolist() == pytest.approx([0, log(9) / 5, log(4) / 4, np.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("item_model", "structure"),
    [("dina", [("A1", "A2")]), ("dino", "saturated"), ("gdina", "saturated")],
)
def test_random_answers_conform_worst(item_model, structure):
    test = qml.simulate(n_attributes=3, n_items=40, item_model=item_model, quality="high")
    model = qml.GDINA(test.q_matrix, item_model, structure, n_init=1).fit(test.responses)
    X = test.responses.copy()
    X.iloc[:50] = np.random.default_rng(0).integers(2, size=(50, 40))
    index = response_conformity(model, X)
    assert index.iloc[:50].median() > index.iloc[50:].quantile(0.9)
