import numpy as np
import pytest
from scipy.special import expit, logit

import qml
from qml.data.booklets import find_booklets, left_out_by_booklet
from qml.data.unreached import find_pace, not_reached

N_PERSONS, N_ITEMS = 900, 30
BOOKLETS = np.arange(N_PERSONS)[:, None] % 3 == np.arange(N_ITEMS) // 10
NO_DESIGN = np.zeros_like(BOOKLETS)


def design_gaps(observed):
    return left_out_by_booklet(observed, find_booklets(observed))


def unreached_gaps(observed, design=NO_DESIGN):
    return not_reached(observed, design, find_pace(observed, design))


def skipping(rate, spread=0.0, seed=0):
    generator = np.random.default_rng(seed)
    chance = expit(logit(rate) + spread * generator.normal(size=(N_PERSONS, 1)))
    return generator.random((N_PERSONS, N_ITEMS)) < chance


def running_out(design):
    lost = np.random.default_rng(1).integers(-15, 9, (N_PERSONS, 1))
    return ~design & (np.cumsum(~design[:, ::-1], axis=1)[:, ::-1] <= lost)


@pytest.mark.parametrize("rate", [0, 0.1, 0.3])
def test_booklets_are_found_among_skips(rate):
    np.testing.assert_array_equal(design_gaps(~BOOKLETS & ~skipping(rate)), BOOKLETS)


def test_short_test_with_small_blocks():
    design = np.arange(400)[:, None] % 5 == np.arange(8) // 2
    np.testing.assert_array_equal(design_gaps(~design), design)


@pytest.mark.parametrize("rate", [0.02, 0.2, 0.6])
def test_short_test_with_skipping_has_no_design(rate):
    assert not design_gaps(~skipping(rate, 1)[:, :5]).any()


def test_timss_booklets(dataset):
    observed = dataset("timss07")[0].notna().to_numpy()
    np.testing.assert_array_equal(design_gaps(observed), ~observed)


def test_short_form_is_a_booklet():
    design = (np.arange(N_PERSONS)[:, None] % 2 == 0) & (np.arange(N_ITEMS) >= 15)
    np.testing.assert_array_equal(design_gaps(~design & ~skipping(0.1)), design)


@pytest.mark.parametrize("rate", [0, 0.1, 0.3, 0.5])
@pytest.mark.parametrize("spread", [0, 1, 2])
def test_skipping_is_neither_design_nor_speed(rate, spread):
    observed = ~skipping(rate, spread)
    assert not design_gaps(observed).any()
    assert not unreached_gaps(observed).any()


@pytest.mark.parametrize("mechanism", ["mnar", "mixed"])
@pytest.mark.parametrize("seed", range(5))
def test_skipping_of_hard_items_is_neither(mechanism, seed):
    test = qml.simulate(missing=mechanism, missing_rate=0.5, item_model="dina", random_state=seed)
    observed = test.responses.notna().to_numpy()
    assert not design_gaps(observed).any()
    assert not unreached_gaps(observed, np.zeros_like(observed)).any()


@pytest.mark.parametrize("seed", range(5))
def test_a_hard_topic_at_the_end_is_not_a_lack_of_time(seed):
    settings = {"n_attributes": 6, "density": 0.35, "item_model": "dina", "quality": "good"}
    test = qml.simulate(**settings, missing="mnar", missing_rate=0.4, random_state=seed)
    observed = test.responses.notna().to_numpy()[:, np.lexsort(test.q_matrix.to_numpy().T)]
    # Only those who skip that whole topic and nothing else look as if they had stopped.
    assert unreached_gaps(observed, np.zeros_like(observed)).any(axis=1).mean() < 0.02


@pytest.mark.parametrize("rate", [0.1, 0.3])
def test_in_a_speeded_test_no_unreached_item_passes_for_a_skip(rate):
    unreached = running_out(NO_DESIGN) | (np.arange(N_PERSONS)[:, None] < np.arange(N_ITEMS) - 10)
    observed = ~unreached & ~skipping(rate)
    design = design_gaps(observed)
    assert (design | unreached_gaps(observed, design))[unreached].all()


def test_giving_up_and_absence_are_not_booklets():
    observed = ~NO_DESIGN
    observed[:40, 3:] = observed[40:200] = False
    assert not design_gaps(observed).any()


@pytest.mark.parametrize("design", [NO_DESIGN, BOOKLETS])
def test_running_out_of_time(design):
    unreached = running_out(design)
    observed = ~design & ~unreached
    np.testing.assert_array_equal(design_gaps(observed), design)
    np.testing.assert_array_equal(unreached_gaps(observed, design), unreached)


def test_with_a_pace_each_person_is_judged_alone():
    observed = ~running_out(NO_DESIGN) & ~skipping(0.1)
    pace = find_pace(observed, NO_DESIGN)
    alone = [not_reached(row[None], NO_DESIGN[:1], pace)[0] for row in observed[:50]]
    assert np.any(alone)
    np.testing.assert_array_equal(alone, unreached_gaps(observed)[:50])
