from inspect import signature

import pytest
from sklearn.base import BaseEstimator

import qml

Q = qml.simulate(n_attributes=3, n_items=12).q_matrix
WITH_Q = [
    kind
    for kind in (getattr(qml, name) for name in qml.__all__)
    if isinstance(kind, type) and issubclass(kind, BaseEstimator) and hasattr(kind, "fit")
    if "q" in signature(kind).parameters
]


@pytest.mark.parametrize("kind", WITH_Q)
def test_no_estimator_prints_its_q_matrix(kind):
    estimator = kind(Q)
    assert repr(estimator) == f"{kind.__name__}(q=<DataFrame 12 × 3>)"
    assert estimator.q is Q


def test_other_forms_are_abridged_and_small_arguments_are_not():
    model = qml.GDINA(Q.to_numpy(), ["dina"] * 13, prior=(2, 2))
    assert repr(model) == "GDINA(item_model=<list of 13>, prior=(2, 2), q=<ndarray 12 × 3>)"
    assert "q=[<DataFrame 12 × 3>, <DataFrame 12 × 3>]" in repr(qml.MixDINA([Q, Q]))
