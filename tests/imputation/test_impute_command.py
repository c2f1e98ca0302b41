import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qml

FIXTURES = Path(__file__).parents[1] / "fixtures" / "version_1" / "kinds"


@pytest.fixture
def files(tmp_path):
    """Responses with a column of names, items in their own order, and 8 for "not given"."""
    test = qml.simulate(n_attributes=2, n_items=6, n_persons=120, missing_rate=0.2)
    table = test.responses.astype("Int64").iloc[:, ::-1]
    table.iloc[::7, 2] = 8
    table.insert(2, "school", "一中")
    table.set_axis([f"{number:03}" for number in range(120)]).rename_axis("id").to_csv(
        tmp_path / "responses.csv"
    )
    test.q_matrix.to_csv(tmp_path / "q.csv")
    return tmp_path / "responses.csv", tmp_path / "q.csv"


def as_written(source):
    return pd.read_csv(source, dtype=str)


def test_only_the_skips_change(command, files):
    result = command("impute", *files, "--not-administered", 8, "--threshold", 0.5)
    before, after = as_written(files[0]), as_written(io.StringIO(result.out))
    assert result.status == 0
    assert after.where(before.notna()).equals(before)
    assert set(after.to_numpy()[before.isna()]) == {"0", "1"}
    assert "18 stay missing" in result.err


def test_every_output(command, files, tmp_path):
    names = {"out": "out.xlsx", "probabilities": "p.csv", "search": "search.csv"}
    names |= {"plot": "search.png", "save": "imputer.skops"}
    arguments = [word for name, file in names.items() for word in (f"--{name}", tmp_path / file)]
    assert command("impute", *files, "--missing", 8, *arguments).status == 0
    imputer = qml.load(tmp_path / "imputer.skops")
    X = qml.read_responses(files[0], missing_codes=[8])
    written = qml.read_responses(tmp_path / "out.xlsx").drop(columns="school")
    assert written.astype(float).equals(imputer.transform(X))
    assert pd.read_csv(tmp_path / "search.csv")["rci"].tolist() == pytest.approx(imputer.search_)
    assert pd.read_csv(tmp_path / "p.csv").shape == (120, 7)
    assert (tmp_path / "search.png").read_bytes().startswith(b"\x89PNG")


def test_refusals_lose_nothing(command, files, tmp_path):
    before, other = files[0].read_bytes(), tmp_path / "other.csv"
    for arguments, cause in [
        (["--out", other], "Undeclared codes"),
        (["--missing", 8, "--out", files[0]], "one of the input files"),
        (["--missing", 8, "--out", other, "--search", other], "name of its own"),
        (["--missing", 8, "--out", other, "--plot", tmp_path / "plot.doc"], ".png"),
        (["--missing", 8, "--out", other, "--threshold", 2], "from 0.5 to 1"),
    ]:
        result = command("impute", *files, *arguments)
        assert (result.status, cause in result.err) == (2, True)
    assert files[0].read_bytes() == before
    assert not other.exists()


def test_a_saved_imputer_fills_the_next_cohort_with_the_first_ones_codes(command, files, tmp_path):
    saved, following = tmp_path / "imputer.skops", tmp_path / "next.csv"
    as_written(files[0]).assign(Item1="1").to_csv(files[0], index=False)
    first = command("impute", *files, "--not-administered", 8, "--threshold", 0.5, "--save", saved)
    expected = as_written(io.StringIO(first.out)).drop(columns="Item1")[:8].iloc[:, ::-1]
    as_written(files[0])[expected.columns][:8].to_csv(following, index=False)
    result = command("impute", following, "--imputer", saved)
    assert as_written(io.StringIO(result.out))[expected.columns].equals(expected)
    assert expected.notna().sum().sum() > as_written(following).notna().sum().sum()
    for arguments, cause in [
        ([], "Give the Q-matrix"),
        (["--imputer", saved, "--threshold", 0.9], "keeps its own threshold"),
        (["--imputer", saved, "--save", saved], "one of the input files"),
        (["--imputer", FIXTURES / "gdina.skops"], "no fitted imputer"),
    ]:
        assert cause in command("impute", following, *arguments).err


def test_an_imputer_of_version_1_is_applied(command):
    result = command("impute", FIXTURES / "responses.csv", "--imputer", FIXTURES / "imputer.skops")
    X = qml.read_responses(FIXTURES / "responses.csv")
    expected = qml.load(FIXTURES / "imputer.skops").transform(X)
    found = pd.read_csv(io.StringIO(result.out), index_col=0)[expected.columns]
    np.testing.assert_array_equal(found, expected)


def test_last_wrong_choices_taken_as_not_reached_are_written_as_zeros(command, tmp_path):
    test = qml.simulate(n_attributes=2, n_items=8, n_persons=120)
    test.responses.map({0: "B", 1: "A"}.get).to_csv(raw := tmp_path / "raw.csv")
    test.q_matrix.to_csv(q := tmp_path / "q.csv")
    pd.Series("A", test.q_matrix.index, name="key").to_csv(key := tmp_path / "key.csv")
    result = command("impute", raw, q, "--key", key, "--trailing-zeros", 3, "--threshold", 0.5)
    np.testing.assert_array_equal(pd.read_csv(io.StringIO(result.out), index_col=0), test.responses)
