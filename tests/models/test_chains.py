import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

import qml
from qml.engine.chains.conditionals import draw_structure
from qml.engine.chains.convergence import mixing_measures
from qml.engine.structures import HigherOrder
from qml.errors import DataWarning, LimitError
from qml.profiles import all_profiles
from qml.simulation.other_models import simulate_mix_dina, simulate_nida

Q = np.tile(all_profiles(3)[1:], (3, 1))
SHORT = {"method": "mcmc", "n_chains": 2, "chain_length": 40}
short_chains = pytest.mark.filterwarnings("ignore:The chains have not mixed")


@pytest.fixture(scope="module")
def responses():
    return simulate_nida(Q, n_persons=300, missing_rate=0.1).responses


@pytest.mark.parametrize("memory", [0.0, 0.5, 0.9])
def test_effective_size_of_an_autoregression(memory):
    draws = lfilter([1], [1, -memory], np.random.default_rng(0).normal(size=(4, 80_000)))
    r_hat, bulk, _ = mixing_measures(draws)
    assert r_hat < 1.005
    assert bulk == pytest.approx(draws.size * (1 - memory) / (1 + memory), rel=0.1)
    assert mixing_measures(np.exp(draws))[1] == pytest.approx(bulk)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda draws: draws + np.array([[0], [0], [0], [1]]),
        lambda draws: draws * np.array([[1], [1], [1], [3]]),
        lambda draws: draws + np.linspace(0, 2, 1000),
        lambda draws: 0 * draws,
    ],
    ids=["shifted", "wider", "drifting", "stuck"],
)
def test_r_hat_sees_chains_that_disagree(spoil):
    assert mixing_measures(spoil(np.random.default_rng(0).normal(size=(4, 1000))))[0] > 1.05


def test_nida_posterior_matches_integration_on_a_grid():
    """Twelve persons, so that the priors matter; with a gap, and a row that counts twice."""
    q = np.array([[1, 0], [0, 1], [1, 1]])
    answers = np.array([[1, 1, 1], [1, 0, 0], [0, 1, np.nan], [0, 0, 0], [1, 1, 0], [0, 1, 1]])
    weights = np.array([3, 2, 2, 3, 1, 1])
    axis = (np.arange(20) + 0.5) * 0.6 / 20
    grid = np.stack(np.meshgrid(*[axis] * 4), axis=-1).reshape(-1, 4)
    likelihoods = 0
    for first, second in all_profiles(2):
        one = 1 - grid[:, 1] if first else grid[:, 0]
        other = 1 - grid[:, 3] if second else grid[:, 2]
        chances = np.column_stack([one, other, one * other])
        likelihoods += np.nanprod(np.abs(1 - answers[:, None] - chances), axis=2)
    density = (likelihoods ** weights[:, None]).prod(axis=0) * (0.6 - grid).prod(axis=1)
    means = np.average(grid, 0, density)
    spreads = np.sqrt(np.average((grid - means) ** 2, 0, density))

    model = qml.NIDA(q, "uniform", "mcmc", chain_length=2000, weight_kind="counts").fit(
        answers, sample_weight=weights
    )
    assert model.converged_
    np.testing.assert_allclose(model.posterior_summary_.estimate, means, atol=0.008)
    np.testing.assert_allclose(model.posterior_summary_.standard_error, spreads, atol=0.006)


def test_higher_order_posterior_matches_weighted_draws_from_the_papers_prior():
    generator, profiles = np.random.default_rng(0), all_profiles(2)
    counts = np.array([3.0, 1, 2, 9])
    slopes = 1.7 * np.abs(generator.normal(size=(40_000, 2, 1)))
    intercepts = -slopes * generator.normal(size=slopes.shape)
    nodes, weights = np.polynomial.hermite_e.hermegauss(21)
    rates = expit(slopes * nodes + intercepts)
    shares = np.array([np.abs(1 - one[:, None] - rates).prod(axis=1) @ weights for one in profiles])
    likelihoods = (shares.T**counts).prod(axis=1)
    expected = np.average(np.hstack([slopes, intercepts])[..., 0], 0, likelihoods)

    structure = HigherOrder(profiles)
    draws = [structure.start(None)]
    for _ in range(10_000):
        draws.append(draw_structure(structure, counts, draws[-1], generator))
    np.testing.assert_allclose(np.mean(draws, axis=0), expected, atol=0.09)


@short_chains
@pytest.mark.parametrize("structure", ["saturated", "independent", "higher_order"])
@pytest.mark.parametrize("kind", [qml.NIDA, qml.MixDINA])
def test_em_and_mcmc_agree(kind, structure):
    q = Q if kind is qml.NIDA else [Q, np.roll(Q, 3, axis=0)]
    simulate = simulate_nida if kind is qml.NIDA else simulate_mix_dina
    answers = simulate(q, n_persons=2000, distribution="correlated").responses
    em = kind(q, structure, n_init=1).fit(answers)
    mcmc = kind(q, structure, "mcmc", n_init=1, n_chains=2, chain_length=250).fit(answers)
    ours, theirs = em.standard_errors(answers), mcmc.standard_errors(answers)
    assert ((ours.estimate - theirs.estimate).abs() < ours.standard_error).all()
    assert (theirs.standard_error / ours.standard_error).median() == pytest.approx(1, abs=0.12)
    assert (em.predict(answers) == mcmc.predict(answers)).mean(axis=None) > 0.98
    assert mcmc.log_likelihood_ == pytest.approx(mcmc.score_samples(answers).sum())


@short_chains
def test_draws_depend_on_the_seed_alone(responses, tmp_path):
    model = qml.NIDA(Q, **SHORT).fit(responses)
    assert model.draws_.shape == (2, 32, 6)
    assert (model.draws_[0] != model.draws_[1]).all()
    assert (qml.NIDA(Q, **SHORT, n_jobs=2).fit(responses).draws_ == model.draws_).all()
    assert (qml.NIDA(Q, **SHORT, random_state=1).fit(responses).draws_ != model.draws_).all()
    qml.save(model, tmp_path / "model.skops")
    loaded = qml.load(tmp_path / "model.skops")
    pd.testing.assert_frame_equal(loaded.posterior_summary_, model.posterior_summary_)
    assert not hasattr(model.set_params(method="em").fit(responses), "posterior_summary_")


def test_poor_chains_are_reported(responses):
    with pytest.warns(ConvergenceWarning, match="R-hat reaches.*effective sample size"):
        assert not qml.NIDA(Q, **SHORT).fit(responses).converged_


@short_chains
def test_a_prior_that_the_data_contradict_is_reported():
    easy = simulate_nida(Q, errors=[[0.75, 0.02], [0.1, 0.1], [0.1, 0.1]], n_persons=2000).responses
    with pytest.warns(DataWarning, match="guess of A1 above prior_ceiling"):
        qml.NIDA(Q, **SHORT).fit(easy)
    freed = qml.NIDA(Q, **SHORT | {"chain_length": 200}, prior_ceiling=1).fit(easy)
    assert freed.guess_slip_[0, 0] == pytest.approx(0.75, abs=0.04)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "gibbs"}, "'em', 'mcmc'"),
        ({"n_chains": 0}, "n_chains must be"),
        ({"burn_in": 40}, "burn_in must leave"),
        ({"prior_ceiling": 1.5}, "prior_ceiling must be"),
        ({"structure": "higher_order_rasch"}, "structure must be one of"),
        ({"n_jobs": 0}, "n_jobs must be"),
    ],
)
def test_bad_options_are_named(responses, options, message):
    with pytest.raises(qml.InputError, match=message):
        qml.NIDA(Q, **SHORT | options).fit(responses)


def test_what_cannot_be_sampled_is_refused_at_once(responses):
    with pytest.raises(qml.InputError, match="must count persons"):
        qml.NIDA(Q, **SHORT).fit(responses, sample_weight=np.linspace(0.5, 1, 300))
    with pytest.raises(LimitError, match="draws"):
        qml.NIDA(Q, method="mcmc", chain_length=10**9).fit(responses)
