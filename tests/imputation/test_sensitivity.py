import numpy as np
import pytest

import qml
from qml.imputation import sensitivity
from qml.imputation.sensitivity import gap_sensitivity


def dina(test, **options):
    return qml.GDINA(test.q_matrix, "dina", n_init=1, **options)


def as_text(diagnosis):
    return ["".join(map(str, row)) for row in diagnosis.to_numpy(int)]


def test_each_column_is_that_treatments_diagnosis(test, imputer):
    X = test.responses
    model = dina(test).fit(X)
    table = gap_sensitivity(model, X, imputer=imputer)
    assert table.index.equals(X.index)
    assert table["skipped"].tolist() == X.isna().sum(axis=1).tolist()
    assert table["default"].tolist() == as_text(model.predict(X))
    for name, treated in {"ignore": X, "wrong": X.fillna(0), "rfti": imputer.transform(X)}.items():
        expected = dina(test, missing="ignore").fit(treated).predict(treated)
        assert table[name].tolist() == as_text(expected)
    assert table["changes"].equals(table.iloc[:, 1:-1].nunique(axis=1) > 1)
    assert 0 < table["changes"].mean() < 1


def test_on_a_large_test_a_smaller_imputer_gives_much_the_same(test, imputer, monkeypatch):
    for limit in ("_MOST_PERSONS", "_MOST_CELLS", "_MOST_PERSON_PROFILES"):
        monkeypatch.setattr(sensitivity, limit, 300)
    model = dina(test).fit(test.responses)
    small, full = (gap_sensitivity(model, test.responses, imputer=way) for way in (True, imputer))
    assert (small["rfti"] == full["rfti"]).mean() > 0.85


def test_booklets_change_nobody(test, in_booklets):
    table = gap_sensitivity(dina(test).fit(in_booklets), in_booklets)
    assert not table[["skipped", "changes"]].any(axis=None)


@pytest.mark.parametrize("with_rfti", [False, True])
def test_a_person_with_no_answers_has_no_diagnosis(test, with_rfti):
    X, q = test.responses.to_numpy(copy=True), test.q_matrix.to_numpy()
    X[0] = np.nan
    imputer = with_rfti and qml.RFTIImputer(q, 0.8, n_trees=3)
    table = gap_sensitivity(qml.GDINA(q, "dina", n_init=1).fit(X), X, imputer=imputer)
    assert ("rfti" in table) == with_rfti
    assert table.iloc[0, 1:-1].isna().all()
    assert not table["changes"][0]
