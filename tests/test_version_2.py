"""Every kind of file that qml 0.2.0 wrote opens, and answers as it did in that release.

Never write the fixtures again: they stand for the files that users hold. Each `NAME.json` has the
released code's answer to every question below that its model could answer. The data are simulated.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qml
from qml.revision import restraint

FOLDER = Path(__file__).parent / "fixtures" / "version_2"
FILES = sorted(FOLDER.glob("*.skops"))

QUESTIONS = {
    "predict": lambda model, X: model.predict(X),
    "predict_proba": lambda model, X: model.predict_proba(X),
    "predict_proba with groups": lambda model, X: model.predict_proba(X, groups=groups(model, X)),
    "predict_profile_proba": lambda model, X: model.predict_profile_proba(X),
    "predict_ability": lambda model, X: model.predict_ability(X),
    "predict_strategy_proba": lambda model, X: model.predict_strategy_proba(X),
    "predict_proba in spring": lambda model, X: model.predict_proba(X)["spring"],
    "predict_change": lambda model, X: model.predict_change(X).select_dtypes("number"),
    "summary": lambda model, X: model.summary().select_dtypes("number"),
    "transform": lambda model, X: model.transform(X),
    "score": lambda model, X: model.score(X),
    "diagnose": lambda model, X: qml.diagnose(model, X).select_dtypes("number").astype(float),
    "item_parameters_": lambda model, X: model.item_parameters_.select_dtypes("number"),
    "item_probabilities_": lambda model, X: np.concatenate(model.item_probabilities_),
    "revise": lambda method, X: qml.QMatrixReviser(read("q_matrix"), method).fit(X).probabilities_,
} | {
    name: lambda model, X, name=name: getattr(model, name)
    for name in (
        "log_likelihood_",
        "n_parameters_",
        "n_persons_",
        "class_proportions_",
        "structure_parameters_",
        "group_mastery_",
        "skip_log_odds_",
        "mixing_proportions_",
        "mastery_rates_",
        "learning_rates_",
        "forgetting_rates_",
        "q_matrix_",
        "probabilities_",
        "log_bayes_factors_",
        "n_attributes_",
        "threshold_",
    )
}


def read(name):
    if isinstance(name, dict):
        return {occasion: read(table) for occasion, table in name.items()}
    return pd.read_csv(FOLDER / f"{name}.csv", index_col=0)


def groups(model, X):
    """The model's groups, dealt out to the persons in turn."""
    return np.resize(model.group_mastery_.index.to_numpy(), len(X))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_file_answers_as_it_did_also_when_saved_again(path, tmp_path, monkeypatch):
    # Every forest now holds back where right entries look wrong, as the changelog says. Apart from
    # that, a stored one must give the same probabilities.
    monkeypatch.setattr(restraint, "_weights", lambda: [0, 0])
    opened, record = qml.load(path), json.loads(path.with_suffix(".json").read_text())
    qml.save(opened, tmp_path / path.name)
    X = read(record["responses"])
    assert record["answers"]
    for model in (opened, qml.load(tmp_path / path.name)):
        assert type(model).__name__ == record["kind"]
        for question, expected in record["answers"].items():
            answer = QUESTIONS[question](model, X)
            if "columns" in expected:  # later releases may add columns
                answer = answer[expected["columns"]]
            values = np.array(expected["values"], dtype=float)
            answer = np.asarray(answer, dtype=float)
            answer = answer[: len(values)] if values.ndim else answer
            np.testing.assert_allclose(answer, values, rtol=1e-5, atol=1e-7, err_msg=question)


def test_a_stored_forest_loses_the_argument_that_is_gone():
    assert not hasattr(qml.load(FOLDER / "adjusted_forest.skops"), "absolute")


def test_the_files_are_there():
    assert len(FILES) == 39
