"""Item banks: more attributes than profiles can be listed for, and logs that stay sparse."""

import itertools

import numpy as np
import pandas as pd
import pytest

import qml
from qml.data.answer_log import AnswerLog
from qml.engine.chains.persons import bit_values, cell_edges
from qml.engine.chains.population import ABILITY_WEIGHTS
from qml.engine.measurement.scoring import StepAnswers
from qml.engine.propagation import propagate
from qml.errors import DataWarning, InputError, LimitError
from qml.io import long_tables
from qml.simulation.bank import simulate_bank


@pytest.fixture(scope="module")
def bank():
    return simulate_bank(400, 120, 20, 80, seed=3)


@pytest.fixture(scope="module")
def model(bank):
    return qml.GDINA(bank[1]).fit(bank[0])


def test_propagation_is_exact_with_one_attribute_an_item_and_close_with_more():
    random = np.random.default_rng(0)
    rates = np.sort(random.uniform(0.1, 0.9, (4, len(ABILITY_WEIGHTS))))
    profiles = np.array(list(itertools.product([0, 1], repeat=4)))
    prior = np.exp(profiles @ np.log(rates) + (1 - profiles) @ np.log1p(-rates)) @ ABILITY_WEIGHTS
    simple = np.eye(4, dtype=np.int8)[[0, 0, 1, 2, 2]]
    for q, tolerance in (simple, 1e-9), (np.vstack([simple, [[1, 1, 0, 0], [0, 1, 1, 1]]]), 0.02):
        edges = cell_edges(q)
        success = np.concatenate([np.linspace(0.2, 0.9, size) for size in np.diff(edges)])
        right = success[edges[:-1, None] + bit_values(q) @ profiles.T]
        for scores in random.integers(2, size=(10, len(q))):
            joint = prior * np.where(scores[:, None], right, 1 - right).prod(axis=0)
            answers = StepAnswers(np.zeros(len(q), int), np.arange(len(q)), scores)
            found = propagate(answers, 1, q, success[None], rates[None]).mastery
            assert found[0] == pytest.approx(joint @ profiles / joint.sum(), abs=tolerance)


def test_a_bank_is_as_often_right_as_it_says(bank, model):
    X, _, truth = bank
    stated = model.predict_proba(X).to_numpy()
    right = np.mean((stated > 0.5) == truth)
    assert right > 0.88
    accuracy = qml.classification_accuracy(model, X)["accuracy"].mean()
    assert accuracy == pytest.approx(right, abs=0.02)
    assert model.fitted_.mastery_rates == pytest.approx(truth.mean(axis=0), abs=0.1)


def test_a_diagnosis_depends_on_neither_the_batch_nor_the_form_of_the_table(bank, model, tmp_path):
    X = bank[0]
    qml.save(model, tmp_path / "bank.skops")
    one = X.sparse.to_dense().iloc[[7], ::-1]
    found = qml.load(tmp_path / "bank.skops").predict_proba(one)
    pd.testing.assert_frame_equal(found, model.predict_proba(X).iloc[[7]])


def test_the_order_of_items_and_attributes_changes_nothing(bank, model):
    X, q, _ = bank
    turned = qml.GDINA(q.iloc[::-1, ::-1]).fit(X)
    pd.testing.assert_frame_equal(turned.predict_proba(X)[q.columns], model.predict_proba(X))
    place = np.flatnonzero(q.sum(axis=1) == 2)[0]
    assert turned.item_probabilities_[-1 - place][[0, 2, 1, 3]] == pytest.approx(
        model.item_probabilities_[place]
    )


def test_what_needs_every_profile_is_refused_with_that_reason(bank, model):
    X, q, _ = bank
    for call in (
        lambda: model.predict_profile(X),
        lambda: qml.NIDA(q).fit(X),
        lambda: qml.RFTIImputer(q).fit(X),
        lambda: qml.GDINA(q, diagnosis="plug_in").fit(X),
        lambda: qml.QMatrixReviser(q, "gdi").fit(X),
    ):
        with pytest.raises(InputError, match="every profile"):
            call()
    with pytest.raises(LimitError, match="at most 200 attributes"):
        qml.GDINA(np.eye(201)).fit(np.eye(201))


def test_analyze_repairs_a_mistag_and_names_what_it_leaves_out():
    q = pd.DataFrame(np.eye(17, dtype=int).repeat(4, axis=0)).add_prefix("A").rename("I{}".format)
    generator, item = np.random.default_rng(0), "I0"
    mastered = generator.integers(2, size=(200, 17)).repeat(4, axis=1)
    X = pd.DataFrame(generator.binomial(1, 0.05 + 0.9 * mastered), columns=q.index)
    expert = q.copy()
    expert.loc[item] = np.roll(q.loc[item], 1)
    analysis = qml.analyze(X, expert)
    assert analysis.revised.q_matrix.equals(q)
    assert analysis.revised.signal.loc["overall", "p_value"] < 0.01
    assert "profiles" in analysis.left_out and "Left out:" in repr(analysis)


@pytest.mark.parametrize("option", [{"support": True}, {"n_resamples": 5}])
def test_analyze_refuses_refits_before_it_revises(bank, option, monkeypatch):
    monkeypatch.delattr(qml.QMatrixReviser, "fit")
    with pytest.raises(qml.InputError, match="an item bank has not"):
        qml.analyze(*bank[:2], **option)


def test_a_large_log_stays_sparse_and_gives_the_same_scores(bank, tmp_path, monkeypatch):
    X, q, _ = simulate_bank(60, 100, 20, 15, seed=1)
    lines = X.sparse.to_dense().rename(index=lambda row: f"p{row}").stack().dropna().astype(int)
    lines.iloc[::17] = 9
    lines.rename_axis(["person", "item"]).rename("score").to_csv(tmp_path / "log.csv")
    wide = qml.read_responses(tmp_path / "log.csv")
    monkeypatch.setattr(long_tables, "_MOST_WIDE_CELLS", 0)
    for codes in {}, {"missing_codes": [9]}:
        sparse = qml.read_responses(tmp_path / "log.csv", **codes)
        kept = qml.clean(sparse, q, missing_codes=[9])
        assert isinstance(kept.data.scores, AnswerLog)
        expected = qml.clean(wide, q, missing_codes=[9], min_answered=0).responses
        pd.testing.assert_frame_equal(kept.responses, expected)
    with pytest.raises(InputError, match=r"person 'p0' .* holds 9"):
        qml.GDINA(q).fit(qml.read_responses(tmp_path / "log.csv"))


def test_an_item_that_nobody_answered_has_no_say():
    X, q, _ = simulate_bank(40, 60, 17, 40, seed=0)
    X = X.sparse.to_dense().assign(item3=np.nan)
    with pytest.warns(DataWarning, match="no say"):
        model = qml.GDINA(q).fit(X)
    pd.testing.assert_frame_equal(model.predict_proba(X.assign(item3=1)), model.predict_proba(X))


@pytest.mark.parametrize("seed", range(4))
def test_ability_rises_with_the_score_whichever_way_a_chain_set_out(seed):
    X, q, _ = simulate_bank(150, 60, 17, 60, seed=seed)
    abilities = qml.GDINA(q, random_state=seed).fit(X).predict_ability(X)["ability"]
    assert abilities.corr(X.sparse.to_dense().mean(axis=1)) > 0.8
