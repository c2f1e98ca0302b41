import numpy as np
import pytest

from qml.simulation.missing import MECHANISMS, draw_gaps

N_PERSONS, N_ITEMS = 6000, 30


@pytest.fixture(scope="module")
def sample():
    """Answers and their chances, for persons who have mastered from none to all of the items."""
    generator = np.random.default_rng(0)
    mastered = generator.random((N_PERSONS, N_ITEMS)) < generator.random((N_PERSONS, 1))
    chances = np.where(mastered, 0.85, 0.15)
    return (generator.random(chances.shape) < chances).astype(np.int8), chances


def gaps_of(sample, mechanism, rate=0.4):
    return draw_gaps(*sample, mechanism, rate, np.random.default_rng(1))


@pytest.mark.parametrize("mechanism", MECHANISMS[:4])
@pytest.mark.parametrize("rate", [0.3, 0.5])
def test_a_fifth_stay_complete_and_the_rest_lose_the_rate(sample, mechanism, rate):
    gaps = gaps_of(sample, mechanism, rate)
    assert (~gaps.any(axis=1)).mean() == pytest.approx(0.2, abs=0.002)
    assert gaps[gaps.any(axis=1)].mean() == pytest.approx(rate, abs=0.01)


def test_mcar_is_blind_to_the_answers(sample):
    gaps = gaps_of(sample, "mcar")
    assert sample[0][gaps].mean() == pytest.approx(sample[0][~gaps].mean(), abs=0.01)


def test_under_mar_the_weakest_lose_three_times_as_much_as_the_strongest(sample):
    gaps = gaps_of(sample, "mar")
    by_score = gaps[np.argsort(sample[0].sum(axis=1))]
    assert by_score[:200].mean() == pytest.approx(0.8 * 0.4 * 1.5, abs=0.04)
    assert by_score[-200:].mean() == pytest.approx(0.8 * 0.4 * 0.5, abs=0.03)


def test_under_mar_a_gap_does_not_depend_on_its_own_answer(sample):
    answers, changed = sample[0], sample[0].copy()
    changed[:, 0] = 1 - answers[:, 0]
    assert (gaps_of((changed, sample[1]), "mar")[:, 0] == gaps_of(sample, "mar")[:, 0]).all()


@pytest.mark.parametrize(
    ("mechanism", "counts"), [("mnar", {0, 12}), ("mixed", {0, 6, 8, 10, 12, 14, 16, 18})]
)
def test_persons_skip_a_set_number_of_items_that_they_have_not_mastered(sample, mechanism, counts):
    gaps, (answers, chances) = gaps_of(sample, mechanism), sample
    assert set(gaps.sum(axis=1)) == counts
    assert chances[gaps].mean() < chances[~gaps].mean() - 0.25
    # The draws are fresh: beyond its chance, a gap says nothing about the answer.
    assert answers[gaps & (chances < 0.5)].mean() == pytest.approx(0.15, abs=0.01)


@pytest.mark.parametrize(("rate", "n_left_out"), [(0.1, 5), (0.3, 10), (0.5, 15), (0.9, 20)])
def test_six_booklets_share_persons_and_items_evenly(sample, rate, n_left_out):
    gaps = gaps_of(sample, "booklets", rate)
    booklets, counts = np.unique(gaps, axis=0, return_counts=True)
    assert counts.tolist() == [N_PERSONS // 6] * 6
    assert set(booklets.sum(axis=1)) == {n_left_out}
    assert len(set(gaps.sum(axis=0))) == 1
