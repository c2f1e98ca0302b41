"""Every diagnostic serves every model."""

import numpy as np
import pytest

import qml
from qml.diagnostics.accuracy import classification_accuracy
from qml.diagnostics.bootstrap import bootstrap_consistency
from qml.diagnostics.classification import classify
from qml.diagnostics.item_fit import pair_fit
from qml.diagnostics.items import item_table
from qml.diagnostics.mastery import check_mastery_rates
from qml.diagnostics.tables import attribute_table, person_table
from qml.simulation import other_models

Q = qml.simulate(n_attributes=3, n_items=14, identities=2, most_attributes=2).q_matrix
BOTH = [Q, qml.simulate(n_attributes=3, n_items=14, random_state=1).q_matrix]
DESIGN = {"n_persons": 1500, "missing_rate": 0.2}


def family(**options):
    def draw(seed):
        return qml.simulate(q=Q, item_model="dina", random_state=seed, **DESIGN)

    return qml.GDINA(Q, n_init=1, **options), draw


def other(model, simulate, q, **options):
    return model(q, n_init=1, **options), lambda seed: simulate(q, random_state=seed, **DESIGN)


CASES = {
    "higher_order": family(item_model="dina", structure="higher_order"),
    "monotone": family(monotone=True),
    "nida": other(qml.NIDA, other_models.simulate_nida, Q),
    "sequential": other(qml.PolytomousDINA, other_models.simulate_polytomous, Q),
    "cumulative": other(qml.PolytomousDINA, other_models.simulate_polytomous, Q, form="cumulative"),
    "strategies": other(qml.MultiStrategyDINA, other_models.simulate_multi_strategy, BOTH),
    "mixture": other(qml.MixDINA, other_models.simulate_mix_dina, BOTH),
}


@pytest.mark.parametrize("name", CASES)
def test_m2_of_a_true_model_has_the_mean_of_a_chi_square(name):
    model, draw = CASES[name]
    tests = [draw(seed).responses for seed in range(12)]
    fits = [qml.fit_statistics(model.fit(X), X) for X in tests]
    assert np.mean([fit["m2"] / fit["m2_df"] for fit in fits]) == pytest.approx(1, abs=0.15)
    assert fits[-1]["log_likelihood"] == pytest.approx(model.log_likelihood_)
    assert fits[-1]["srmsr"] < 0.04


@pytest.mark.parametrize("name", CASES)
def test_stated_accuracy_is_the_true_one_and_tables_are_whole(name):
    model, draw = CASES[name]
    test = draw(0)
    X = test.responses
    model.fit(X)
    for method in ("marginal", "map", "mle"):
        right = classify(model, X, method).iloc[:, :-1] == test.profiles
        stated = classification_accuracy(model, X, method)["accuracy"]
        assert stated.tolist() == pytest.approx([*right.mean(), right.all(axis=1).mean()], abs=0.04)
    for table in (item_table, attribute_table, person_table, pair_fit):
        assert table(model, X).drop(columns="rival_rate", errors="ignore").notna().all(axis=None)
    assert not item_table(model, X)["flags"].str.contains("misfit").any()
    assert check_mastery_rates(model).empty
    assert bootstrap_consistency(model, X, 2).min() > 0.85


def test_a_model_s_prerequisites_order_remediation():
    test = qml.simulate(q=Q, n_persons=300)
    model = qml.GDINA(Q, structure=[("A3", "A2"), ("A2", "A1")], n_init=1).fit(test.responses)
    plans = person_table(model, test.responses)["remediation"]
    assert set(plans) <= {"", "A1", "A2 > A1", "A3 > A2 > A1"}
    assert qml.fit_statistics(model, test.responses)["m2_p"] < 1e-6
    assert item_table(model, test.responses).notna().all(axis=None)
