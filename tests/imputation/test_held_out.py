import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

import qml
from qml.errors import DataWarning


def test_a_score_worked_by_hand():
    # One answer each: once it is hidden, only the mean of the model is left to predict it.
    X = pd.DataFrame([[1, np.nan], [np.nan, 0]], columns=["x", "y"])
    model = qml.GDINA(pd.DataFrame({"add": [1, 1]}, X.columns), missing="ignore")
    model.fit(pd.DataFrame([[0, 0], [1, 1]], columns=X.columns))
    model.item_probabilities_ = [np.array([0.2, 0.9]), np.array([0.3, 0.5])]
    model.structure_parameters_ = np.array([0.5, 0.5])
    assert qml.held_out_score(model, X) == pytest.approx(np.log([0.55, 0.6]).mean())


@pytest.mark.parametrize("missing", ["mcar", "mnar"])
def test_imputing_wins_just_where_it_helps_the_diagnosis(missing):
    settings = {"n_attributes": 3, "n_items": 15, "item_model": "dina", "missing_rate": 0.3}
    test = qml.simulate(n_persons=2000, missing=missing, random_state=5, **settings)
    q, X, new = test.q_matrix, test.responses[:600], test.responses[600:]
    scores, right = [], []
    for step in (qml.RFTIImputer(q, 0.9, n_trees=10), "passthrough"):
        pipeline = make_pipeline(step, qml.GDINA(q, "dina", missing="ignore")).fit(X)
        scores.append(qml.held_out_score(pipeline, new))
        right.append((pipeline.predict(new) == test.profiles[600:]).mean(axis=None))
    assert (scores[0] > scores[1]) == (right[0] > right[1]) == (missing == "mnar")


def test_cleaning_comes_first_and_the_pipelines_own_score_objects(test):
    X, q = test.responses, test.q_matrix
    steps = qml.RFTIImputer(q, 0.7, fill_unseen=True, n_trees=2), qml.GDINA(q, "dina", n_init=1)
    plain = make_pipeline(*steps).fit(X)
    cleaner = qml.Cleaner(q, missing_codes=[9], min_answered=0).fit(X.fillna(9))
    cleaned = qml.held_out_score(make_pipeline(cleaner, plain), X.fillna(9))
    assert cleaned == qml.held_out_score(plain, X)
    with pytest.warns(DataWarning, match="held_out_score"):
        plain.score(X)
    with pytest.raises(qml.InputError, match="last step before the model"):
        qml.held_out_score(make_pipeline(plain[0], cleaner, plain[1]), X)
