"""The indices of candidate q-vectors, against their definitions worked one candidate at a time."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import qml
from qml.engine.patterns import Patterns, binary_codes
from qml.errors import LimitError
from qml.revision.candidates import Candidates


def fitted(n_attributes, **options):
    test = qml.simulate(
        n_attributes=n_attributes, n_items=12, n_persons=300, wrong=0.1, missing_rate=0.2
    )
    X = test.responses.dropna(how="all")
    return qml.GDINA(test.q_matrix, missing="ignore", n_init=1, **options).fit(X), X


def by_definition(model, X, item, vector):
    """The variance, the log-likelihood and the R statistic of one candidate."""
    answered = X[item].notna().to_numpy()
    answers, shares = X[item].to_numpy()[answered], model.class_proportions_
    posterior = model.predict_profile_proba(X).to_numpy()[answered]
    chances = (answers @ posterior + 1e-10) / (posterior.sum(axis=0) + 2e-10)
    reduced = model.profiles_[:, [digit == "1" for digit in vector]]
    same = (reduced[:, None] == reduced).all(axis=2)
    pooled = same @ (shares * chances) / (same @ shares)
    expected = posterior @ pooled
    given = np.where(answers == 1, expected, 1 - expected)
    return (
        shares @ (pooled - shares @ chances) ** 2,
        np.log(given).sum(),
        np.log(((answers - expected) / given) ** 2).sum(),
    )


@pytest.mark.parametrize(
    ("n_attributes", "options"), [(2, {}), (5, {}), (3, {"structure": [("A1", "A2")]})]
)
def test_features_follow_their_definitions(n_attributes, options):
    model, X = fitted(n_attributes, diagnosis="plug_in", **options)
    features = qml.candidate_features(model, X).loc["Item9"]
    variance, likelihood, r = np.transpose(
        [by_definition(model, X, "Item9", vector) for vector in features.index]
    )
    expected = [variance / variance[-1], likelihood[-1] / likelihood, r / r[-1]]
    np.testing.assert_allclose(features.T, expected, rtol=1e-5)


def test_the_table_is_labelled_and_matched_by_name():
    model, X = fitted(2)
    features = qml.candidate_features(model, X)
    assert features.index[:4].tolist() == [
        ("Item1", "10"),
        ("Item1", "01"),
        ("Item1", "11"),
        ("Item2", "10"),
    ]
    assert features.columns.tolist() == ["pvaf", "log_likelihood_proportion", "r_proportion"]
    pd.testing.assert_frame_equal(qml.candidate_features(model, X.iloc[::-1, ::-1]), features)


def test_pvaf_at_one_vector_equals_that_among_all():
    model, X = fitted(5)
    candidates = Candidates(model, Patterns(binary_codes(X.fillna(-1).to_numpy(np.int8))))
    places = np.random.default_rng(0).integers(31, size=12)
    expected = candidates.pvaf[np.arange(12), places]
    np.testing.assert_allclose(candidates.pvaf_at(candidates.vectors[places]), expected)


@pytest.mark.parametrize("answer", [0, 1, np.nan])
def test_an_item_without_variance_has_finite_features(answer):
    model, X = fitted(3)
    assert np.isfinite(qml.candidate_features(model, X.assign(Item12=answer))).all(axis=None)


def test_only_a_fitted_gdina_of_few_attributes_is_taken():
    model, X = fitted(11, tol=0.5)
    with pytest.raises(LimitError, match="at most 10 attributes"):
        qml.candidate_features(model, X)
    with pytest.raises(NotFittedError):
        qml.candidate_features(qml.GDINA(model.q), X)
    with pytest.raises(qml.InputError, match=r"fitted qml\.GDINA"):
        qml.candidate_features(model.q, X)
