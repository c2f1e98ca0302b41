import io

import numpy as np
import pandas as pd
import pytest

import qml


def mean_correlation(table):
    return table.corr().to_numpy()[np.triu_indices(table.shape[1], 1)].mean()


@pytest.mark.parametrize("kind", [qml.GDINA, qml.PartialMastery])
def test_draws_keep_the_answers_the_means_and_the_correlations(kind):
    test = qml.simulate(n_attributes=3, n_items=15, n_persons=2000, missing_rate=0.2)
    X, whole = test.responses, test.complete_responses
    tables = qml.impute_draws(kind(test.q_matrix).fit(X), X, 5)
    assert all(
        table.where(X.notna()).equals(X) and table.notna().all(axis=None) for table in tables
    )
    assert not tables[0].equals(tables[1])
    assert abs(pd.concat(tables).mean() - whole.mean()).mean() < 0.005
    found = np.mean([mean_correlation(table) for table in tables])
    assert found == pytest.approx(mean_correlation(whole), abs=0.01)


def test_draws_allow_for_skipping_what_one_cannot_do(test):
    X, truth = test.responses, test.complete_responses.mean(axis=None)
    found = {
        missing: pd.concat(qml.impute_draws(qml.GDINA(test.q_matrix, missing=missing).fit(X), X))
        for missing in ("auto", "ignore")
    }
    errors = {missing: abs(table.mean(axis=None) - truth) for missing, table in found.items()}
    assert errors["auto"] < errors["ignore"]


def test_a_person_without_answers_is_not_filled_and_arrays_stay_arrays(test):
    X, q = test.responses.to_numpy(copy=True), test.q_matrix.to_numpy()
    X[0] = np.nan
    [table] = qml.impute_draws(qml.GDINA(q).fit(X), X, 1)
    assert np.isnan(table[0]).all() and np.isin(table[~np.isnan(X).all(axis=1)], (0, 1)).all()


def test_the_command_stacks_copies_in_the_users_own_points(command, tmp_path):
    test = qml.simulate(n_attributes=2, n_items=8, n_persons=200, max_score=2, missing_rate=0.2)
    (test.responses / 2).assign(school="一中").iloc[:, ::-1].to_csv(tmp_path / "x.csv")
    test.q_matrix.to_csv(tmp_path / "q.csv")
    files = tmp_path / "x.csv", tmp_path / "q.csv"
    result = command("impute", *files, "--draws", 3, "--max-score", 1)
    given = pd.read_csv(files[0], index_col=0)
    stacked = pd.read_csv(io.StringIO(result.out), index_col=[0, 1])
    assert stacked.index.unique("draw").tolist() == [1, 2, 3]
    assert stacked.loc[2].where(given.notna()).equals(given)
    assert set(stacked.drop(columns="school").to_numpy().ravel()) == {0, 0.5, 1}
    assert "--draws" in command("impute", *files).err
    assert (
        "no option of the forests" in command("impute", *files, "--draws", 3, "--fill-unseen").err
    )
