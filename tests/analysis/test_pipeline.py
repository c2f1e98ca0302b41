"""Every command runs a part of one pipeline, whatever the model."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import qml
from qml.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:(?!Your)")


def cases(X, q):
    """For each kind of model: its name, its class, and responses and a q that it takes."""
    other = q.assign(B=1)
    partial = X.assign(I1=X["I1"] + X["I1"] * X["I2"])
    steps = pd.concat([q.assign(step=1), q.loc[["I2"]].set_axis(["I1"]).assign(step=2)])
    return {
        "nida": ("nida", qml.NIDA, X, q),
        "partial credit": ("polytomous", qml.PolytomousDINA, partial, q),
        "steps": ("polytomous", qml.PolytomousDINA, partial, steps.set_index("step", append=True)),
        "any strategy": ("ms-dina", qml.MultiStrategyDINA, X, [q, other]),
        "own strategy": ("mix-dina", qml.MixDINA, X, {"written": q, "mental": other}),
    }


@pytest.mark.parametrize(
    "case", ["nida", "partial credit", "steps", "any strategy", "own strategy"]
)
def test_analyze_takes_any_model(small, case, tmp_path):
    X = small[0].assign(I10=1.0)
    X.iloc[:9, 3] = np.nan
    name, kind, X, q = cases(X, small[2])[case]
    options = {"structure": "saturated", "n_init": 1}
    analysis = qml.analyze(X, q, model=name, keep_q=True, **options)
    assert type(analysis.model) is kind and "I10" not in analysis.items.index
    by_hand = kind(analysis.model.q, **options).fit(X)
    np.testing.assert_allclose(analysis.mastery.iloc[:, 1:3], by_hand.predict_proba(X))
    assert ("Revision needs" in repr(analysis)) == ("strategy" in case)
    assert "Discrimination" in analysis.write(tmp_path).read_text("utf-8")
    again = qml.diagnose(qml.load(tmp_path / "model.skops"), X)
    assert_frame_equal(again, analysis.mastery.drop(columns="in_fit"))


def test_an_estimator_is_copied_and_fitted_under_the_revised_q_matrix(small):
    X, q, truth = small
    model = qml.NIDA(None, "saturated", "mcmc", chain_length=40)
    analysis = qml.analyze(X, q, model=model, method="gdi", n_chains=2)
    assert_frame_equal(analysis.model.q, truth)
    assert len(analysis.model.draws_) == 2 and model.q is None and "r_hat" in analysis.parameters
    assert analysis.record["settings"].items() >= {"method": "gdi", "estimation": "mcmc"}.items()


def test_highest_scores_may_name_an_item_set_aside(small):
    X = cases(small[0].assign(I10=1.0), small[2])["partial credit"][2]
    analysis = qml.analyze(X, small[2], model="polytomous", max_score={"I1": 3, "I10": 2})
    assert analysis.model.max_scores_.tolist() == [3] + [1] * 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "rasch"}, "model must be one of"),
        ({"model": qml.Cleaner(None)}, "model must be one of"),
        ({"model": "ms-dina", "monotone": True}, "no option 'monotone'"),
        ({"model": "ms-dina", "method": "gdi"}, "Revision needs"),
    ],
)
def test_what_does_not_go_together_is_refused(X, q, options, message):
    with pytest.raises(InputError, match=message):
        qml.analyze(X, [q, q.assign(B=1)], **options)


def test_a_mixture_is_not_given_rows_that_it_lacks(X, q):
    with pytest.raises(InputError, match="no attribute to item 'I1'"):
        qml.analyze(X, [q, q.assign(A=0)], model="mix-dina", structure="saturated")


@pytest.mark.parametrize(("which", "n_matrices"), [(1, 2), (2, 1)], ids=["revised", "unchanged"])
def test_each_q_matrix_is_fitted_once_to_responses_matched_once(
    small, which, n_matrices, monkeypatch
):
    fits, fit = [], qml.GDINA.fit
    monkeypatch.setattr(qml.GDINA, "fit", lambda model, X: fits.append((model, X)) or fit(model, X))
    analysis = qml.analyze(small[0], small[which], method="gdi")
    own = Counter(model.q_.entries.tobytes() for model, X in fits if X is analysis.cleaned.data)
    assert list(own.values()) == [1] * n_matrices
    # The others are the trial fits of revision methods, in an order of their own.
    assert all(X is analysis.cleaned.data or model.n_init == 1 for model, X in fits)


def test_a_fit_keeps_the_cleaning_of_its_data_and_no_earlier_one(X, q):
    model = qml.GDINA(q).fit(qml.clean(X.replace(0, 8), q, wrong_codes=[8]).data)
    assert qml.diagnose(model, X.replace(0, 8))["n_answers"].eq(10).all()
    assert model.fit(X).cleaner_ is None


@pytest.fixture
def files(X, q, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.to_csv("x.csv")
    q.to_csv("q.csv")


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    "options", ["", "--model nida --estimation mcmc --chain-length 40", "--prerequisite A1,A2"]
)
def test_fit_and_analyze_share_options_and_defaults(command, options):
    test = qml.simulate(n_persons=15, n_attributes=4, n_items=12)
    test.responses.to_csv("x.csv")
    test.q_matrix.to_csv("q.csv")
    shared = "x.csv", "q.csv", "--n-init", 1, *options.split()
    assert command("fit", *shared, "--out", "fit").status == 0
    assert command("analyze", *shared, "--method", "none", "--out", "all").status == 0
    for name in ("mastery.csv", "items.csv", "attributes.csv", "parameters.csv", "profiles.csv"):
        assert Path("fit", name).read_bytes() == Path("all", name).read_bytes()
    structure = json.loads(Path("fit/record.json").read_bytes())["settings"]["structure"]
    assert (structure == "higher_order") == (not options)


@pytest.mark.usefixtures("files")
def test_check_takes_partial_credit(command, X):
    X.assign(I1=X["I1"] + X["I2"]).to_csv("x.csv")
    assert command("check", "x.csv", "q.csv").status == 2
    assert "10 items kept" in command("check", "x.csv", "q.csv", "--max-score", 2).out


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    "call",
    [
        "revise x.csv q.csv --method gdi --out",
        "revise x.csv q.csv --probabilities",
        "impute x.csv q.csv --threshold 0.5 --out",
        "score model.skops x.csv --out",
    ],
)
def test_a_named_file_is_replaced_unless_it_was_edited(command, X, q, call):
    qml.save(qml.GDINA(q).fit(X), "model.skops")
    (out := Path("out.csv")).write_text("as an earlier release left it")
    for _ in range(2):
        assert command(*call.split(), out).status == 0
    written = out.read_bytes()
    assert b"I1" in written or b"A_probability" in written
    out.write_bytes(written + b"mine")
    Path("out_2.csv").write_text("mine too")
    assert "The new one is out_3.csv" in command(*call.split(), out).err
    assert out.read_bytes().endswith(b"mine") and Path("out_2.csv").read_text() == "mine too"
    assert Path("out_3.csv").read_bytes() == written
