"""The baselines against the stored results of the R packages GDINA, Qval and CDM."""

import json
from pathlib import Path

import numpy as np
import pytest

import qml
from qml.revision.candidates import Candidates
from qml.revision.methods import as_method
from qml.revision.prepared import PreparedTest
from qml.revision.task import Task

STORED = json.loads(Path(__file__).with_name("r_reference.json").read_text())
SETS = ["simulated", "simulated_gaps", "ecpe", "probability"]
NAMES_IN_R = {
    "gdi": "gdi",
    "gdi-predicted": "gdi_predicted_cutoff",
    "wald-ic": "wald_ic",
    "wald-xpd": "wald_xpd",
}


@pytest.mark.parametrize("name", SETS)
def test_pvaf(name, dataset, reference):
    X, q = dataset(name)
    features = qml.candidate_features(qml.GDINA(q, missing="ignore", n_init=1, tol=1e-6).fit(X), X)
    expected = np.transpose(reference(name)["GDINA"]["pvaf_candidate_by_item"])
    np.testing.assert_allclose(features["pvaf"], expected.ravel(), atol=1e-3)


@pytest.mark.parametrize("name", SETS)
def test_gdi_and_wald_suggest_the_same_entries(name, dataset, reference):
    test, suggested = PreparedTest(*dataset(name)), reference(name)["GDINA"]["suggested_q"]
    for method, name_in_r in NAMES_IN_R.items():
        np.testing.assert_array_equal(test.revise(method).q, suggested[name_in_r], method)


@pytest.mark.parametrize("stored", STORED["tests"])
def test_one_pass_from_the_fit_that_r_found(stored):
    """Under a wrong Q-matrix, EM has local optima; R's own estimates take that difference away."""
    scores = np.array([list(answers) for answers in stored["responses"]]).T.astype(np.int8)
    q = np.array(stored["q"], np.int8)
    model = qml.GDINA(q, n_init=1).fit(scores)
    model.item_probabilities_ = [np.array(chances) for chances in stored["item_probabilities"]]
    proportions = np.maximum(stored["class_proportions"], 1e-16)
    model.class_proportions_ = model.structure_parameters_ = proportions
    task = Task(scores, q, np.zeros(q.shape, bool))
    task._expert_fit = Candidates(model, task.patterns)
    np.testing.assert_allclose(task.candidates().mcfadden, stored["mcfadden"], atol=1e-3)
    for method, expected in stored["suggested"].items():
        np.testing.assert_array_equal(as_method(method).revise(task).q, expected, method)


@pytest.mark.parametrize("stored", STORED["refitted"])
def test_delta_and_beta(stored):
    scores = np.array([list(answers) for answers in stored["responses"]]).T.astype(np.int8)
    test = PreparedTest(scores, np.array(stored["q"]))
    for method, expected in stored["suggested"].items():
        np.testing.assert_array_equal(test.revise(method).q, expected, method)


@pytest.mark.parametrize("scheme", STORED["iterated"])
def test_iteration(scheme, dataset):
    name, iterate = scheme.split()
    method = as_method(name).set_params(iterate=iterate)
    revised = PreparedTest(*dataset("simulated")).revise(method).q
    np.testing.assert_array_equal(revised, STORED["iterated"][scheme])
