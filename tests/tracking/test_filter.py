"""The filter against cases whose answer is known exactly."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from qml.tracking.log import PracticeLog
from qml.tracking.parameters import ROW
from qml.tracking.records import Records
from qml.tracking.tags import Tags

TAGS = Tags.read({"a": "A", "b": "B", "ab": ["A", "B"]})


def run(items, answers, **given):
    parameters = np.zeros(2, ROW)
    for name, value in (
        {"noise": 1, "ability_variance": 1e-12, "forgetting_delay": 1} | given
    ).items():
        parameters[name] = value
    table = pd.DataFrame({"user_id": 1, "item_id": items, "correct": answers})
    records, lines = Records().prepare(PracticeLog.read(table, TAGS, np.ones(3)), TAGS, False)
    records, predicted, _ = records.follow(lines, *np.zeros((2, len(table))), parameters)
    return records, predicted, parameters


def test_with_a_leap_alone_it_is_bayesian_knowledge_tracing():
    answers, known, expected = [0, 1, 0, 1, 1, 1, 0], 0.3, []
    for answer in answers:
        expected.append(right := 0.9 * known + 0.2 * (1 - known))
        known *= 0.9 / right if answer else 0.1 / (1 - right)
        known += 0.15 * (1 - known)
    settings = {"grasped_at_first": 0.3, "grasping": 0.15, "guess": 0.2, "slip": 0.1}
    records, predicted, _ = run("a", answers, ease=20, leap=40, **settings)
    assert predicted == pytest.approx(expected)
    assert records.skills["grasped"] == pytest.approx([known])


@pytest.mark.parametrize("item", ["a", "ab"])
@pytest.mark.parametrize("answer", [0, 1])
def test_one_answer_gives_the_exact_moments_of_both_skills(item, answer):
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    ability, first, second = np.meshgrid(*[nodes] * 3, indexing="ij")
    skills = 0.5**0.5 * ability + 0.3**0.5 * np.array([first, second])
    right = 0.2 + 0.8 * ndtr(0.4 + (skills[0] if item == "a" else skills.mean(axis=0)))
    weights = np.einsum("i,j,k", *[weights] * 3) * (right if answer else 1 - right)
    means = [np.average(skill, weights=weights) for skill in skills]
    variances = [np.average(skill**2, weights=weights) for skill in skills] - np.square(means)

    settings = {"ability_variance": 0.5, "skill_variance": 0.3, "grasped_at_first": 1}
    records, _, parameters = run([item, "b"], [answer, np.nan], ease=0.4, guess=0.2, **settings)
    assert records.practised(parameters)[:2] == pytest.approx(np.array([means, variances]))
