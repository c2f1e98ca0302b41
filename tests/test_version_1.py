"""Every kind of file that qml 0.1.0 wrote opens, and answers as it did in that release.

Never write the fixtures again: they stand for the files that users hold. Each `NAME.json` has the
released code's answer to every question below that its model could answer.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import qml

FOLDER = Path(__file__).parent / "fixtures" / "version_1" / "kinds"
FILES = sorted(FOLDER.glob("*.skops"))

ESTIMATE = ["estimate", "standard_error"]
# That release gave verdicts without an answer, and standard errors wider than a parameter's range.
MAY_WITHHOLD = ("diagnose", "standard_errors", "parameter_tables")
QUESTIONS = {
    "predict_proba": lambda model, X: model.predict_proba(X),
    "predict_profile_proba": lambda model, X: model.predict_profile_proba(X.head(4)),
    "predict_ability": lambda model, X: model.predict_ability(X),
    "predict_strategy_proba": lambda model, X: model.predict_strategy_proba(X),
    "transform": lambda model, X: model.transform(X),
    "score": lambda model, X: model.score(X),
    "sample": lambda model, X: model.sample(4)[0],
    "diagnose": lambda model, X: qml.diagnose(model, X).select_dtypes("number").astype(float),
    "standard_errors": lambda model, X: model.standard_errors(X),
    "parameter_tables": lambda model, X: pd.concat(model.parameter_tables(X)[:4])[ESTIMATE],
    "item_parameters_": lambda model, X: model.item_parameters_[["guess", "slip"]],
    "item_probabilities_": lambda model, X: np.concatenate(model.item_probabilities_),
    "fit": lambda model, X: clone(model).fit(X).log_likelihood_,
    "revise": lambda method, X: qml.QMatrixReviser(read("q_matrix"), method).fit(X).probabilities_,
} | {
    name: lambda model, X, name=name: getattr(model, name)
    for name in (
        "log_likelihood_",
        "n_parameters_",
        "class_proportions_",
        "structure_parameters_",
        "guess_slip_",
        "skip_log_odds_",
        "posterior_summary_",
        "mixing_proportions_",
        "item_choice_",
        "q_matrix_",
        "probabilities_",
        "search_",
    )
}


def read(name):
    return pd.read_csv(FOLDER / f"{name}.csv", index_col=0)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("copied", [False, True], ids=["as written", "saved again"])
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_file_answers_as_it_did(path, copied, tmp_path):
    model, record = qml.load(path), json.loads(path.with_suffix(".json").read_text())
    if copied:
        qml.save(model, tmp_path / path.name)
        model = qml.load(tmp_path / path.name)
    X = read(record["responses"])
    X = X.to_numpy() if path.stem.endswith("arrays") else X
    assert type(model).__name__ == record["kind"]
    assert record["answers"]
    for question, expected in record["answers"].items():
        answer = QUESTIONS[question](model, X)
        if "columns" in expected:  # later releases may add columns
            answer = answer[expected["columns"]]
        values = np.array(expected["values"], dtype=float)
        answer = np.asarray(answer, dtype=float)[: len(values)] if values.ndim else answer
        if question in MAY_WITHHOLD:
            values = np.where(withheld := np.isnan(answer) & ~np.isnan(values), np.nan, values)
            assert withheld.mean() < 0.2
        np.testing.assert_allclose(answer, values, rtol=1e-5, atol=1e-8, err_msg=question)


def test_the_files_are_there():
    assert len(FILES) == 27
