"""The E-step, against the same sums written out in logarithms."""

from copy import copy

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.special import logsumexp

from qml.engine.patterns import Patterns, binary_probabilities, class_posterior, posterior_blocks


def draw(seed, n_items, n_codes, n_classes, n_groups, n_rows=40):
    generator = np.random.default_rng(seed)
    return (
        generator.integers(n_codes, size=(n_rows, n_items)).astype(np.int8),
        generator.uniform(1e-4, 1, (n_items, n_codes + seed % 2, n_classes)),
        generator.dirichlet(np.ones(n_classes), n_groups + seed % 3),
        generator.integers(n_groups, size=n_rows),
        generator.integers(0, 4, n_rows) / 2,
    )


@given(
    seed=st.integers(0, 1000),
    n_items=st.sampled_from([1, 2, 3, 9, 33, 70, 575, 1300]),
    n_codes=st.integers(2, 5),
    n_classes=st.sampled_from([1, 2, 5, 8, 16, 21]),
    n_groups=st.sampled_from([1, 2, 30]),
)
@example(seed=1, n_items=575, n_codes=3, n_classes=5, n_groups=2)  # some rows underflow, not all
@example(seed=0, n_items=1300, n_codes=2, n_classes=8, n_groups=1)
def test_e_step_equals_the_plain_sums(seed, n_items, n_codes, n_classes, n_groups):
    codes, factors, priors, groups, weights = draw(seed, n_items, n_codes, n_classes, n_groups)
    logs = np.log(factors)[np.arange(n_items), codes].sum(axis=1) + np.log(priors)[groups]
    log_likelihoods = logsumexp(logs, axis=1)
    posterior = np.exp(logs - log_likelihoods[:, None])
    weighted = posterior * weights[:, None]

    patterns = Patterns(codes, weights, groups)
    for _ in range(2):  # the work space is left clean
        total, counts, class_counts = patterns.expect(factors, priors)
        assert total == pytest.approx(weights @ log_likelihoods)
        by_code = np.einsum("ijc,il->jcl", np.eye(factors.shape[1])[codes], weighted)
        np.testing.assert_allclose(counts, by_code, atol=1e-9)
        np.testing.assert_allclose(
            class_counts, np.eye(len(priors))[groups].T @ weighted, atol=1e-9
        )
    [(_, block, by_row)] = posterior_blocks(codes, factors, priors, groups)
    np.testing.assert_allclose(block, posterior, atol=1e-10)
    np.testing.assert_allclose(by_row, log_likelihoods)
    [(_, block, _)] = patterns.posterior_blocks(factors, priors)
    np.testing.assert_allclose(block[patterns.inverse], posterior, atol=1e-10)


def test_a_class_that_falls_far_behind_can_catch_up():
    factors = binary_probabilities(np.tile([0.01, 0.99], (1301, 1)))
    codes = np.array([[0] * 650 + [1] * 651], np.int8)
    assert class_posterior(codes, factors, np.array([0.5, 0.5]))[0] == pytest.approx([0.01, 0.99])


@pytest.mark.parametrize("n_items", [25, 575])
def test_a_row_does_not_depend_on_its_batch(n_items):
    codes, factors, priors, *_ = draw(0, n_items, 3, 16, 1)
    alone = [class_posterior(row[None], factors, priors[0])[0] for row in codes]
    assert np.array_equal(alone, class_posterior(codes, factors, priors[0]))


def test_repeated_rows_are_collapsed():
    patterns = Patterns(np.array([[1, 0], [0, 2], [1, 0]]), np.array([1.0, 4, 2]))
    assert patterns.codes.tolist() == [[1, 0], [0, 2]]
    assert patterns.weights.tolist() == [3, 4]


def test_factors_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="do not fit"):
        Patterns(np.array([[0, 2]])).expect(np.ones((2, 2, 4)), np.ones((1, 4)))


def test_passing_over_blank_chunks_changes_no_count():
    generator = np.random.default_rng(0)
    booklets, groups = generator.integers(6, size=200), generator.integers(2, size=200)
    codes = generator.integers(3, size=(200, 60), dtype=np.int8)
    codes[booklets[:, None] != np.arange(60) % 6] = 2
    model = binary_probabilities(generator.random((60, 5))), generator.dirichlet([1] * 5, 2)
    patterns = Patterns(codes, None, groups)
    assert patterns._order is not None
    for found, plain in zip(patterns.expect(*model), patterns._expect_in_logs(*model), strict=True):
        np.testing.assert_allclose(found, plain, atol=1e-10)
    # Threads refit on copies, so those must share no work space.
    own, twin = ((one._chunks, one._skipper._chunks) for one in (patterns, copy(patterns)))
    assert not any(np.shares_memory(a._table, b._table) for a, b in zip(own, twin, strict=True))
