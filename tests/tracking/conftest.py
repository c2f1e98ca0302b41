import pytest

import qml


@pytest.fixture(scope="session")
def practice():
    return qml.simulate_practice(150, 3, 30, 40)


@pytest.fixture(scope="session")
def log(practice):
    return practice.log.drop(columns="timestamp")


@pytest.fixture(scope="session")
def tracker(practice, log):
    return qml.MasteryTracker(practice.q_matrix).fit(log)


@pytest.fixture(scope="session")
def forgetful():
    practice = qml.simulate_practice(300, 2, 20, 60, learning="sudden", pace=2, forgetting=0.1)
    return practice.log, qml.MasteryTracker(practice.q_matrix).fit(practice.log)
