"""Agreement with the R package GDINA 2.9.12."""

import numpy as np
import pytest
from scipy.special import expit, logit, logsumexp
from scipy.stats import norm

import qml

SINGLE = ["GDINA", "GDINA_monotone", "DINA", "DINO", "ACDM", "LLM", "RRUM"]
EVERY = [*SINGLE, "DINA_independent", "DINA_higher_order_2PL"]
CASES = [
    *(("ecpe", name) for name in EVERY),
    *(("simulated", name) for name in EVERY),
    *((test, name) for test in ("probability", "simulated_gaps") for name in ("GDINA", "DINA")),
    ("fractions", "DINA"),
    ("fractions", "DINA_higher_order_2PL"),
]


def estimator(q, name, **options):
    item_model, _, variant = name.removesuffix("_2PL").partition("_")
    if variant:
        options |= {"monotone": True} if variant == "monotone" else {"structure": variant}
    return qml.GDINA(q, item_model, **options)


def plain_deviance(model, X):
    """From the reported parameters alone, without the engine."""
    shares, profiles = model.class_proportions_, model.profiles_
    if model.structure_ == "higher_order":
        nodes = np.linspace(-6, 6, 25)
        slopes, intercepts = model.structure_parameters_.reshape(2, -1)
        mastery = expit(nodes[:, None, None] * slopes + intercepts)
        by_node = np.where(profiles, mastery, 1 - mastery).prod(axis=2)
        shares = norm.pdf(nodes) @ by_node / norm.pdf(nodes).sum()
    assert shares.sum() == pytest.approx(1)
    chances, answers = model.class_item_probabilities_, X.to_numpy()
    logs = (answers == 1) @ np.log(chances) + (answers == 0) @ np.log(1 - chances)
    return -2 * logsumexp(logs + np.log(shares), axis=1).sum()


@pytest.mark.parametrize(("test", "name"), CASES)
def test_deviance_and_parameter_count(dataset, reference, test, name):
    (X, q), expected = dataset(test), reference(test)[name]
    model = estimator(q, name).fit(X)
    assert model.converged_
    assert model.n_parameters_ == expected["n_parameters"]
    assert -2 * model.log_likelihood_ < expected["deviance"] + 0.05
    assert -2 * model.log_likelihood_ == pytest.approx(plain_deviance(model, X), abs=1e-6)


@pytest.mark.parametrize(("test", "name"), [case for case in CASES if "simulated" in case[0]])
def test_probabilities(dataset, reference, test, name):
    (X, q), expected = dataset(test), reference(test)[name]
    model = estimator(q, name).fit(X)
    chances = expected["class_item_probabilities"]
    np.testing.assert_allclose(model.class_item_probabilities_, chances, atol=1e-3)
    # Under a structure, R reports the mean posterior.
    shares = model.predict_profile_proba(X).mean()
    np.testing.assert_allclose(shares, expected["class_proportions"], atol=1e-3)


@pytest.mark.parametrize("test", ["simulated", "simulated_gaps", "ecpe"])
def test_mastery_and_standard_errors(dataset, reference, test):
    (X, q), expected = dataset(test), reference(test)["GDINA"]
    model = qml.GDINA(q, tol=1e-6 if test == "ecpe" else 1e-4).fit(X)
    mastery = model.predict_proba(X.head(20))
    np.testing.assert_allclose(mastery, expected["mastery_of_first_20"], atol=1e-3)
    for information, errors in expected["standard_errors"].items():
        table = model.standard_errors(X, information.replace("_", ""))
        np.testing.assert_allclose(table["standard_error"], np.hstack(errors), atol=1e-3)


@pytest.mark.parametrize(
    ("options", "in_r"),
    [
        ({}, 8531.629),
        ({"monotone": True}, 8435.833),
        ({"item_model": "acdm"}, 8593.624),
        ({"item_model": "llm"}, 8520.614),
        ({"item_model": "rrum"}, 8528.233),
    ],
    ids=str,
)
def test_the_better_optima_on_fractions_are_real(dataset, options, in_r):
    """R's deviances are from benchmarks/speed/fits.R."""
    X, q = dataset("fractions")
    model = qml.GDINA(q, **options).fit(X)
    assert plain_deviance(model, X) == pytest.approx(-2 * model.log_likelihood_, abs=1e-6)
    assert plain_deviance(model, X) < in_r - 20
    if "monotone" in options:
        assert model.monotonicity_violations_.empty
    if "item_model" in options:
        link = {"acdm": np.asarray, "llm": logit, "rrum": np.log}[options["item_model"]]
        for entries, linked in zip(
            q.to_numpy(), link(model.class_item_probabilities_), strict=True
        ):
            design = np.column_stack([np.ones(len(linked)), model.profiles_[:, entries == 1]])
            np.testing.assert_allclose(
                design @ np.linalg.lstsq(design, linked)[0], linked, atol=1e-8
            )


def test_the_better_optimum_on_probability_keeps_the_attributes(dataset, reference):
    (X, q), expected = dataset("probability"), reference("probability")["GDINA"]
    one_start, default = qml.GDINA(q, n_init=1).fit(X), qml.GDINA(q).fit(X)
    assert plain_deviance(one_start, X) == pytest.approx(expected["deviance"], abs=0.01)
    assert plain_deviance(default, X) < expected["deviance"] - 5
    assert (one_start.predict(X) == default.predict(X)).mean().min() > 0.95
    assert default.item_parameters_["discrimination"].min() > 0.6
