"""The E-step in halves is the plain one."""

import numpy as np
import pytest

from qml.engine.family import FamilyModel
from qml.engine.halves import Halves
from qml.engine.latent import LatentModel
from qml.engine.measurement.item_set import ItemSet
from qml.engine.measurement.scoring import SequentialScoring
from qml.engine.patterns import Patterns
from qml.engine.structures import HigherOrder
from qml.profiles import all_profiles

CHAIN = np.eye(10, dtype=np.int8) + np.eye(10, k=1, dtype=np.int8)


@pytest.mark.parametrize("steps", [[1] * 10, [2, 1, 1, 2, 1, 1, 2]])
@pytest.mark.parametrize("block_size", [7, 1000])
def test_a_step_in_halves_is_the_plain_step(steps, block_size, monkeypatch):
    monkeypatch.setattr("qml.engine.patterns._block_size", lambda width: block_size)
    generator, profiles = np.random.default_rng(0), all_profiles(10)
    scoring = SequentialScoring(np.array(steps))
    scores = generator.integers(-1, np.add(steps, 1), (60, len(steps)), np.int8)
    patterns = Patterns(scoring.codes(scores), generator.random(60))
    items = ItemSet(CHAIN, profiles, ["gdina"] * 10, prior=(2, 2), scoring=scoring)
    assert Halves.of(patterns, items) is not None
    model = patterns, items, HigherOrder(profiles)
    start = LatentModel(*model).start(generator)
    for found, plain in zip(
        *(kind(*model).step(start) for kind in (FamilyModel, LatentModel)), strict=True
    ):
        np.testing.assert_allclose(found, plain, atol=1e-8)


def test_a_test_with_no_narrow_halves_is_left_whole():
    q = np.vstack([CHAIN, np.ones((1, 10), np.int8)])
    items = ItemSet(q, all_profiles(10), ["gdina"] * 11)
    assert Halves.of(Patterns(np.eye(11, dtype=np.int8)), items) is None
