"""The sequential G-DINA model, and partial credit from the files to the report."""

import numpy as np
import pandas as pd
import pytest

import qml
from qml.errors import InputError

TOPS = [1, 2, 3] * 6


@pytest.fixture(scope="module")
def test():
    design = {
        "n_attributes": 3,
        "n_items": 18,
        "identities": 2,
        "n_persons": 600,
        "quality": "high",
    }
    return qml.simulate(
        **design, item_model="dina", max_score=TOPS, wrong=0.15, error_rule="mistag"
    )


@pytest.fixture(scope="module")
def model(test):
    return qml.GDINA(test.true_q_matrix, max_score=3, diagnosis="plug_in").fit(test.responses)


def by_step(q):
    steps = [
        (item, step + 1) for item, top in zip(q.index, TOPS, strict=True) for step in range(top)
    ]
    return q.loc[[item for item, _ in steps]].set_axis(pd.MultiIndex.from_tuples(steps))


def test_steps_are_binary_items_with_gaps(test, model):
    q = by_step(test.true_q_matrix)
    X = {
        f"{item}-{step}": (test.responses[item] >= step).where(test.responses[item] >= step - 1)
        for item, step in q.index
    }
    binary = qml.GDINA(q.set_axis(list(X)), missing="ignore").fit(pd.DataFrame(X).astype(float))
    assert model.log_likelihood_ == pytest.approx(binary.log_likelihood_, abs=0.01)
    assert model.n_parameters_ == binary.n_parameters_
    stepwise = qml.GDINA(q).fit(test.responses)
    assert stepwise.log_likelihood_ == pytest.approx(model.log_likelihood_)


def test_polytomous_dina_is_a_case_of_it(test):
    X, q = test.responses, test.true_q_matrix
    general, own = qml.GDINA(q, "dina", max_score=3).fit(X), qml.PolytomousDINA(q).fit(X)
    assert general.log_likelihood_ == pytest.approx(own.log_likelihood_, abs=0.01)


@pytest.mark.parametrize("points", [[0, 0.5, 1, 1.5], [0, 2, 5, 10], [1, 2, 3, 4]])
def test_only_the_order_of_the_scores_counts(test, model, points, tmp_path):
    X, q = test.responses.map(lambda score: points[int(score)]), test.true_q_matrix
    qml.save(qml.GDINA(q, max_score=points[-1], diagnosis="plug_in").fit(X), tmp_path / "m.skops")
    other = qml.load(tmp_path / "m.skops")
    pd.testing.assert_frame_equal(other.predict_proba(X), model.predict_proba(test.responses))
    assert set(other.sample(300)[0].to_numpy().ravel()) == set(points)
    assert qml.mastery_rates(other, X.head(100))["standard_error"].between(0.02, 0.1).all()
    lowest, highest = points[0], points[-1]
    shares = (X["Item3"].mean() - lowest) / (highest - lowest)
    expected = other.class_item_probabilities_[2] @ other.class_proportions_
    assert expected == pytest.approx(shares, abs=0.01)
    cleaned = qml.clean(X, q, max_score=10)
    pd.testing.assert_frame_equal(cleaned.responses, X.astype(float), check_names=False)
    alone = qml.diagnose(other, X.iloc[[5]])["A1_probability"]
    assert alone.item() == pytest.approx(other.predict_proba(cleaned.data)["A1"].iloc[5])


def test_every_form_of_max_score_gives_the_same_fit(test, model):
    X, q = test.responses, test.true_q_matrix
    named = {item: top for item, top in zip(q.index, TOPS, strict=True) if top > 1}
    for table, max_score in (q, TOPS), (q, named), (q.assign(Points=TOPS), "points"):
        found = qml.GDINA(table, max_score=max_score).fit(X)
        assert found.log_likelihood_ == model.log_likelihood_


def test_codes_are_still_refused(test):
    X, q = test.responses.copy(), test.true_q_matrix
    X.iloc[3, 0] = 9
    with pytest.raises(InputError, match="--max-score"):
        qml.GDINA(q).fit(X.clip(upper=1).where(X != 9, 9))
    with pytest.raises(InputError, match="holds 9"):
        qml.GDINA(q, max_score=3).fit(X)
    with pytest.raises(InputError, match="'Item1' is scored 0 to 1, but the responses hold 2"):
        qml.GDINA(q, max_score=TOPS).fit(X.replace(9, 2))
    with pytest.raises(InputError, match="max_score"):
        qml.RFTIImputer(q).fit(test.responses)


def test_a_class_is_averaged_and_every_option_serves(test):
    X, q, truth = test.responses.head(40), test.true_q_matrix, test.profiles.head(40)
    small = qml.GDINA(q, "auto", "higher_order", monotone=True, max_score=3).fit(X)
    assert small.diagnosis_ == "posterior"
    assert (small.predict(X) == truth).mean(axis=None) > 0.9
    assert small.item_parameters_.index.names == ["item", "step"]


def test_a_true_model_fits_and_has_its_tables(test, model):
    X = test.responses
    assert qml.fit_statistics(model, X)["m2_p"] > 0.01
    assert (qml.item_table(model, X)["flags"] == "").all()
    assert model.parameter_tables(X).items.index.names == ["item", "step", "parameter"]
    assert model.monotonicity_violations_["item"].str.contains(", step ").all()
    groups = np.arange(len(X)) % 2
    rates = qml.mastery_rates(model, X, groups=groups)
    assert rates["rate"].to_numpy() == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize("method", ["forest", "gdi", "wald-ic"])
def test_revision_by_item_repairs_mistags(test, method):
    reviser = qml.QMatrixReviser(test.q_matrix, method, max_score=3).fit(test.responses)
    left, planted = (
        (q != test.true_q_matrix).sum().sum() for q in (reviser.q_matrix_, test.q_matrix)
    )
    assert left < planted
    assert left == 0 or method != "forest"


def test_revision_by_step_changes_just_the_wrong_step(test):
    truth = by_step(test.true_q_matrix)
    expert = truth.copy()
    expert.loc[("Item2", 2)] = np.roll(truth.loc[("Item2", 2)], 1)
    reviser = qml.QMatrixReviser(expert).fit(test.responses)
    assert np.array_equal(reviser.q_matrix_, truth)
    assert reviser.q_matrix_.index.tolist() == truth.index.tolist()
    assert reviser.review(test.responses, ["gdi"])["item"][0] == "Item2, step 2"
    assert reviser.compare(test.responses).loc["held_out_gain", "revised"] > 0


def test_the_commands_take_full_marks_from_either_file(test, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, q = test.responses.astype(int).rename(index=lambda row: f"s{row}"), test.q_matrix
    X.to_csv("x.csv")
    pd.concat([pd.DataFrame([TOPS], ["满分"], X.columns), X]).rename_axis("id").to_csv("marks.csv")
    q.rename_axis("item").to_csv("q.csv")
    q.rename_axis("item").assign(points=TOPS).to_csv("points.csv")
    by_step(q).rename_axis(["item", "step"]).to_csv("steps.csv")
    listed = ",".join(map(str, TOPS))
    runs = [
        ("x.csv", "q.csv", listed),
        ("marks.csv", "q.csv", "满分"),
        ("x.csv", "points.csv", "points"),
    ]
    fits = {command("fit", x, q, "--max-score", top).out for x, q, top in runs}
    assert len({text[text.index("deviance") :][:30] for text in fits}) == 1
    for name in "q.csv", "steps.csv":
        command("analyze", "x.csv", name, "--max-score", "3", "--out", name[:-4])
        revised = pd.read_csv(f"{name[:-4]}/revised_q_matrix.csv")[q.columns].to_numpy()
        truth = test.true_q_matrix if name == "q.csv" else by_step(test.true_q_matrix)
        # Few persons reach a third step, so a change to one may stay a doubtful proposal.
        held_back = pd.read_csv(f"{name[:-4]}/review_sheet.csv").query("held_back == 'doubtful'")
        assert (revised != truth.to_numpy()).sum() == len(held_back)
        assert all(item.endswith("step 3") for item in held_back["item"])


def test_analyze_takes_half_points_of_items_worth_one(test):
    X, q = test.responses.clip(upper=2) / 2, test.true_q_matrix
    analysis = qml.analyze(X, q, max_score=1, method=None, diagnosis="plug_in")
    assert analysis.model.scale_.levels[1].tolist() == [0, 0.5, 1]
