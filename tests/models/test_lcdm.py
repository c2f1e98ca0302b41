import numpy as np
import pytest
from scipy.special import logit

import qml


@pytest.mark.parametrize("structure", ["saturated", [("A1", "A2")]])
def test_the_lcdm_is_g_dina_with_effects_in_log_odds(structure, tmp_path):
    test = qml.simulate(n_attributes=2, n_items=10, n_persons=1500)
    X, q = test.responses, test.q_matrix
    lcdm, gdina = (qml.GDINA(q, name, structure=structure).fit(X) for name in ("LCDM", "gdina"))
    assert lcdm.log_likelihood_ == pytest.approx(gdina.log_likelihood_)
    item = q.sum(axis=1).idxmax()
    effects = lcdm.parameter_tables(X).deltas.loc[item, "estimate"]
    chances = gdina.parameter_tables(X).probabilities.loc[item, "estimate"]
    assert [effects["intercept"], effects.sum()] == pytest.approx(
        logit(chances.iloc[[0, -1]]).tolist()
    )
    qml.save(lcdm, tmp_path / "model.skops")
    assert np.allclose(qml.load(tmp_path / "model.skops").predict_proba(X), gdina.predict_proba(X))
