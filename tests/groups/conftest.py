import pytest

import qml


@pytest.fixture(scope="package")
def q():
    return qml.simulate(n_attributes=4, n_items=20, n_persons=10).true_q_matrix


@pytest.fixture(scope="package")
def study(q):
    """The test "simulated" of benchmarks/models/groups.py, for which R's results are known."""
    return qml.simulate_groups(q, n_persons=700, dif={"Item6": -0.15, "Item13": -0.15})


@pytest.fixture(scope="package")
def model(q, study):
    return qml.GDINA(q, diagnosis="plug_in").fit(study.responses, groups=study.groups)
