"""What all five models share: priors, skips as evidence, and the tables of estimates."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.base import clone

import qml

ROWS = [[1, 0, 0], [0, 1, 0], [0, 0, 1]] * 2 + [[1, 1, 0], [0, 1, 1], [1, 0, 1]] * 2
Q = pd.DataFrame(ROWS, [f"item{number}" for number in range(12)], ["add", "borrow", "carry"])
BOTH = [Q, Q.iloc[[6, 7, 2, 3, 4, 5, 0, 1, 8, 10, 11, 9]].set_axis(Q.index)]
SETTINGS = {"n_persons": 1500, "errors": (0.2, 0.3)}
CHAINS = {"method": "mcmc", "chain_length": 300, "n_chains": 2}

# A model, how to simulate from it, and the names of the index of its tables.
MODELS = {
    "gdina": (qml.GDINA(Q, "dina"), lambda: qml.simulate_polytomous(Q, 1, **SETTINGS), ["item"]),
    "nida": (qml.NIDA(Q, "uniform"), lambda: qml.simulate_nida(Q, **SETTINGS), ["attribute"]),
    "multi": (
        qml.MultiStrategyDINA(BOTH),
        lambda: qml.simulate_multi_strategy(BOTH, **SETTINGS),
        ["item"],
    ),
    "mix": (
        qml.MixDINA(BOTH, "independent"),
        lambda: qml.simulate_mix_dina(BOTH, **SETTINGS),
        ["item", "strategy"],
    ),
} | {
    form: (
        qml.PolytomousDINA(Q, form, max_score=2),
        lambda: qml.simulate_polytomous(Q, 2, **SETTINGS),
        ["item", "step"],
    )
    for form in ("sequential", "cumulative")
}
MODELS |= {
    f"{kind} by MCMC": (clone(MODELS[kind][0]).set_params(**CHAINS), *MODELS[kind][1:])
    for kind in ("nida", "mix")
}
every_model = pytest.mark.parametrize("kind", MODELS)
by_em = pytest.mark.parametrize("kind", [kind for kind in MODELS if "MCMC" not in kind])
pytestmark = pytest.mark.filterwarnings("ignore:The chains have not mixed")


@cache
def simulated(kind):
    return MODELS[kind][1]()


def fit(kind, X, administered=None, **options):
    model = clone(MODELS[kind][0]).set_params(n_init=1, **options)
    return model.fit(X, administered=administered)


def with_skips(test):
    """Persons skip half of the items for which they lack an attribute, and a tenth of the rest."""
    lacks = (1 - test.profiles) @ Q.T > 0
    return test.responses.mask(np.random.default_rng(0).random(lacks.shape) < 0.1 + 0.4 * lacks)


@every_model
def test_skips_improve_the_diagnosis_unless_declared_not_presented(kind, tmp_path):
    test = simulated(kind)
    X = with_skips(test)
    ignoring, weighing = (fit(kind, X, missing=missing) for missing in ("ignore", "auto"))
    assert weighing.missing_ == "informative"
    right = [(one.predict(X) == test.profiles).mean(axis=None) for one in (ignoring, weighing)]
    assert right[1] > right[0] + 0.02
    assert weighing.log_likelihood_ == pytest.approx(weighing.score_samples(X).sum())
    qml.save(weighing, tmp_path / "model.skops")
    alone = qml.load(tmp_path / "model.skops").predict_proba(X.iloc[[4]])
    pd.testing.assert_frame_equal(alone, weighing.predict_proba(X).iloc[[4]])
    declared = fit(kind, X, X.notna(), missing="informative")
    pd.testing.assert_frame_equal(declared.predict_proba(X), ignoring.predict_proba(X))


@pytest.mark.parametrize("kind", ["nida", "mix"])
def test_chains_weigh_the_skips_as_em_does(kind):
    X, name = with_skips(simulated(kind)), f"{kind} by MCMC"
    target = fit(kind, X, missing="informative").guess_slip_
    weighing, ignoring = (fit(name, X, missing=missing) for missing in ("informative", "ignore"))
    assert abs(weighing.guess_slip_ - target).mean() < abs(ignoring.guess_slip_ - target).mean()


def test_known_strategies_and_skips_go_together():
    test = simulated("mix")
    X, model = with_skips(test), qml.MixDINA(BOTH, "independent", n_init=1, missing="informative")
    model.fit(X, known_strategies=test.strategies)
    np.testing.assert_allclose(model.mixing_proportions_[1], (test.strategies == 1).mean())


@by_em
def test_a_prior_gives_the_posterior_mode(kind):
    X = simulated(kind).responses[:80]
    model = fit(kind, X, prior=(3, 6), missing="ignore", tol=1e-9)
    mode = np.array([values[[0, -1]] for values in model.item_probabilities_])
    if kind == "cumulative":  # the prior is on each step
        steps = fit("sequential", X, prior=(3, 6), tol=1e-9)
        np.testing.assert_allclose(
            model.score_probabilities_, steps.score_probabilities_, atol=1e-6
        )
        np.testing.assert_allclose(
            *(
                one.parameter_tables(X).items.xs(1, level="step").iloc[:, :4]
                for one in (model, steps)
            ),
            atol=1e-5,
        )
        return

    def log_posterior(ends):
        for values, (guess, top) in zip(model.item_probabilities_, ends, strict=True):
            values[:-1], values[-1] = guess, top
        errors = np.abs([0, 1] - ends)
        return model.score_samples(X).sum() + (2 * np.log(errors) + 5 * np.log1p(-errors)).sum()

    assert model.log_likelihood_ == pytest.approx(model.score_samples(X).sum())
    move = 1e-5 * np.random.default_rng(0).normal(size=mode.shape)
    assert abs(log_posterior(mode + move) - log_posterior(mode - move)) / 2e-5 < 1e-3


@every_model
def test_the_tables_agree_with_each_other_and_with_the_estimates(kind):
    X = simulated(kind).responses
    model = fit(kind, X)
    tables = model.parameter_tables(X)
    assert tables.items.index.names == [*MODELS[kind][2], "parameter"]
    for name, column in model.item_parameters_[["guess", "slip", "discrimination"]].items():
        np.testing.assert_allclose(tables.items["estimate"].xs(name, level="parameter"), column)
    for name, delta in {"guess": "intercept", "discrimination": "effect"}.items():
        np.testing.assert_allclose(
            tables.items.xs(name, level="parameter").iloc[:, :2],
            tables.deltas.xs(delta, level="delta").iloc[:, :2],
        )
    whole = tables.stacked()
    assert len(whole) == sum(map(len, tables))
    assert whole["estimate"].between(whole["lower"], whole["upper"]).all()


@by_em
def test_errors_grow_as_more_is_estimated_together(kind):
    X = simulated(kind).responses
    model = fit(kind, X)
    errors = [
        model.parameter_tables(X, information).items["standard_error"]
        for information in ("itemwise", "incomplete", "complete")
    ]
    assert (np.diff(errors, axis=0) > -1e-12).all()
    assert errors[0].min() > 0


@by_em
def test_the_tools_for_missing_answers_and_the_item_plot_take_any_model(kind):
    X = with_skips(simulated(kind))[:300]
    model = fit(kind, X)
    table = qml.gap_sensitivity(model, X, imputer=False)
    assert table["changes"].equals(table.iloc[:, 1:-1].nunique(axis=1) > 1)
    assert np.log(1 / 3) < qml.held_out_score(model, X) < 0
    # A plot follows the diagnosis, whether that is averaged or at the estimates.
    plug_in = fit(kind, X, diagnosis="plug_in")
    for own, expected in (
        (model, model.fitted_.by_reduced_class(8)[[0, -1]]),
        (plug_in, plug_in.class_item_probabilities_[8, [0, -1]]),
    ):
        bars = qml.plot_item(own, "item8", Figure().subplots()).patches
        np.testing.assert_allclose([bar.get_height() for bar in bars][::3], expected)
    if X.max(axis=None) > 1:
        with pytest.raises(qml.InputError, match="partial credit"):
            qml.response_conformity(model, X)
    else:
        flipped = qml.response_conformity(
            model, X.assign(item0=1 - X["item0"], item1=1 - X["item1"])
        )
        assert flipped.mean() > qml.response_conformity(model, X).mean()
