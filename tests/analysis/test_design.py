"""Groups, weights, clusters and occasions, through `analyze` and the commands."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import qml
from qml.analysis.pipeline import Job
from qml.errors import InputError

QUICK = {"method": None, "n_init": 1, "diagnosis": "plug_in"}


@pytest.fixture(scope="module")
def survey(small):
    """Two groups, with DIF in I7. One person is set aside, and one has no weight."""
    q = small[2]
    study = qml.simulate_groups(q, {"girls": 0.5, "boys": 0}, dif={"I7": -0.3}, n_persons=400)
    X = study.responses.set_axis([f"P{n}" for n in range(len(study.responses))])
    weights = np.random.default_rng(0).uniform(5, 30, len(X)) * (1 + X["I1"].to_numpy())
    X.iloc[0, 2:], weights[1] = np.nan, 0
    X = X.assign(sex=np.asarray(study.groups), w=weights, school=np.arange(len(X)) % 25)
    named = {"groups": "sex", "sample_weight": "w", "clusters": "school"}
    return X, q, qml.analyze(X, q, **named, **QUICK)


def test_weights_and_groups_give_what_the_library_gives(survey):
    X, q, analysis = survey
    weights = X["w"].mask(X.index == "P0", 0)
    model = qml.GDINA(q, n_init=1, diagnosis="plug_in").fit(X, sample_weight=weights)
    assert_frame_equal(analysis.groups.rates, qml.mastery_rates(model, X, "sex", weights, "school"))
    mastery = model.predict_proba(X)
    np.testing.assert_allclose(analysis.mastery.iloc[:, 1:3], mastery)  # whatever the group
    rates = np.average(mastery, axis=0, weights=weights)
    np.testing.assert_allclose(analysis.attributes["mastery_rate"], rates)
    assert analysis.attributes.loc["A", "mastered"] == (mastery["A"] > 0.85).sum()
    assert_frame_equal(analysis.groups.dif, qml.dif(model, X, "sex", weights, "school"))
    assert analysis.groups.dif.query("flagged")["effect"].idxmax() == "I7"
    assert analysis.mastery["in_fit"].tolist()[:3] == [False, False, True]
    assert analysis.mastery.loc["P1", "note"] == "The weight is 0."
    assert "Easier for girls: I7." in repr(analysis) and "are weighted" in repr(analysis)


def test_no_table_depends_on_the_scale_of_weights_or_on_how_they_are_given(survey):
    X, q, analysis = survey
    given = {"groups": X["sex"][::-1], "sample_weight": X["w"].to_numpy() / 977}
    again = qml.analyze(X, q, clusters=X["school"].tolist(), **given, **QUICK)
    for name, table in analysis.tables.items():
        if name != "cleaning_log":
            assert_frame_equal(again.tables[name], table, rtol=1e-5, atol=1e-7, obj=name)


def test_declared_counts_stand_for_persons(X, q):
    X.iloc[:5, 0] = np.nan
    counts = 1 + np.arange(len(X)) % 2
    weighted = qml.analyze(X, q, sample_weight=counts, weight_kind="counts", **QUICK)
    repeated = qml.analyze(X.iloc[np.arange(len(X)).repeat(counts)], q, **QUICK)
    assert_frame_equal(weighted.attributes, repeated.attributes, atol=1e-6)
    assert_frame_equal(weighted.gaps.by_item, repeated.gaps.by_item)


def test_weights_are_counts_only_if_declared(X, q, command, tmp_path):
    X.assign(n=2).to_csv(files := tmp_path / "x.csv")
    q.to_csv(tmp_path / "q.csv")
    for option, size in ("--weight", len(X)), ("--count", 2 * len(X)):
        quick = "--n-init", 1, "--diagnosis", "plug_in", "--out", tmp_path / "out"
        assert command("fit", files, tmp_path / "q.csv", option, "n", *quick).status == 0
        statistics = pd.read_csv(tmp_path / "out/fit_statistics.csv", index_col=0)["value"]
        assert float(statistics["n_persons"]) == size


@pytest.mark.parametrize(
    ("column", "cell", "options", "message"),
    [
        ("sex", None, {"groups": "sex"}, "'sex' has no label for person 'P5'"),
        ("sex", "grils", {"groups": "sex"}, "meant to be 'girls'"),
        ("sex", "boys", {"groups": "gender"}, "--group .* got 'gender'"),
        ("sex", "boys", {"groups": "I1"}, "is an item"),
        ("w", -1, {"sample_weight": "w"}, "-1 for person 'P5'"),
        ("sex", "boys", {"occasions": "sex"}, "No ID stands on more than one"),
    ],
)
def test_a_fault_is_named_before_any_fit(survey, monkeypatch, column, cell, options, message):
    monkeypatch.delattr(Job, "fit")
    X = survey[0].copy()
    X.loc["P5", column] = cell
    with pytest.raises(InputError, match=message):
        qml.analyze(X, survey[1], **options)


def test_commands_take_the_columns_from_a_table_of_persons(survey, command, tmp_path, monkeypatch):
    X, q, analysis = survey
    monkeypatch.chdir(tmp_path)
    X[q.index].to_csv("x.csv", index_label="id")
    X[::-1].drop(columns=q.index).to_csv("persons.csv", index_label="id")
    q.to_csv("q.csv")
    files = "x.csv", "q.csv", "--persons", "persons.csv", "--weight", "w"
    result = command("fit", *files, "--group", "sex", "--diagnosis", "plug_in", "--out", "out")
    assert "Easier for girls: I7" in " ".join(result.out.split())
    assert qml.load("out/model.skops").group_mastery_.index.tolist() == ["boys", "girls"]
    weights = X["w"].mask(X.index == "P0", 0)
    model = qml.GDINA(q, diagnosis="plug_in").fit(X, groups="sex", sample_weight=weights)
    expected = qml.mastery_rates(model, X, "sex", weights)["rate"]
    np.testing.assert_allclose(pd.read_csv("out/group_rates.csv")["rate"], expected, rtol=1e-6)
    size = f"effective sample size is {analysis.cleaned.data.size:.0f}"
    assert size in command("revise", *files, "--method", "gdi").err
    X[1:].to_csv("persons.csv", index_label="id")
    assert "no row for person 'P0'" in command("fit", *files).err


@pytest.fixture(scope="module")
def terms(small):
    """A class before and after, in which some missed a test. The later rows stand first."""
    before, after = qml.simulate_growth(small[2], n_persons=35, absent=0.1).responses
    return pd.concat([after.assign(term="post"), before.assign(term="pre")]), before, after


def test_growth_from_a_log_is_that_of_the_library(small, terms, command, tmp_path, monkeypatch):
    (X, before, after), q = terms, small[2]
    monkeypatch.chdir(tmp_path)
    X.reset_index().melt(["person", "term"], var_name="item").to_csv("log.csv", index=False)
    q.to_csv("q.csv")
    options = ["--occasion", "term", "--method", "none", "--n-init", "1", "--diagnosis", "plug_in"]
    result = command("analyze", "log.csv", "q.csv", *options)
    assert "From pre to post" in result.out and "repeated" not in result.out
    expected = qml.GrowthGDINA(q).fit({"pre": before, "post": after}).summary()
    assert_frame_equal(pd.read_csv("results/growth.csv"), expected, check_dtype=False)
    assert len(pd.read_csv("results/mastery.csv")) == len(X)
    changes = pd.read_csv("results/growth_by_person.csv").query("attribute == 'A'")
    assert set(changes["person"]) == set(X.index)
    assert set(changes.query("tested_both")["person"]) == set(before.index) & set(after.index)


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        (9, 10),
        ("T9", "T10"),
        ("前测", "后测"),
        ("Before", "After"),
        ("2024-09-30", "2025-01-05"),
        ("9/15/2023", "1/20/2024"),
        ("15.9.23", "20.1.24"),
        ("9/15/2024 1:05 PM", "10/2/2024 9:00 AM"),
        ("25-Sep-23", "20-Jan-24"),
        ("September 5th, 2024", "October 1st, 2024"),
        ("2024年9月30日", "2024年10月8日"),
        ("Fall 2023", "Spring 2024"),
        (pd.Timestamp("2024-09-30"), pd.Timestamp("2024-10-08")),
    ],
)
def test_labels_give_the_order_of_time(small, terms, earlier, later):
    labels = terms[0]["term"].map({"pre": earlier, "post": later})
    occasions = Job(terms[0], small[2], occasions=labels).design.occasions
    assert occasions.categories.tolist() == [earlier, later]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("9月", "1月"),
        (9, 1),
        ("Term 3", "Term 1"),
        ("Q4", "Q1"),
        ("winter", "spring"),
        ("Spring 2024", "Fall 2024"),
        ("2/11/2024", "3/1/2024"),
        ("15-Sep", "20-Jan"),
        ("期末", "期中"),
    ],
)
def test_an_order_in_doubt_is_asked_for(small, terms, earlier, later):
    X = terms[0].assign(term=terms[0]["term"].map({"pre": earlier, "post": later}))[::-1]
    with pytest.raises(InputError, match="--occasion-order"):
        Job(X, small[2], occasions="term")
    ordered = X.assign(term=pd.Categorical(X["term"], [earlier, later], ordered=True))
    for table, order in (X, [earlier, later]), (ordered, None):
        design = Job(table, small[2], occasions="term", occasion_order=order).design
        assert design.occasions.categories.tolist() == [earlier, later]


def test_occasions_that_cannot_be_followed_are_refused(small, terms):
    X, q = terms[0], small[2]
    for table, options, message in [
        (X, {"occasion_order": ["pre", "later"]}, "must name each of 'post', 'pre' once"),
        (pd.concat([X, X[:1]]), {}, "stands twice on occasion 'post'"),
        (X, {"sample_weight": np.linspace(1, 2, len(X))}, "different weights"),
    ]:
        with pytest.raises(InputError, match=message):
            qml.analyze(table, q, occasions="term", **options)


def test_new_rows_are_scored_by_their_occasions(small, terms, command, tmp_path, monkeypatch):
    (X, before, after), q = terms, small[2]
    monkeypatch.chdir(tmp_path)
    qml.save(growth := qml.GrowthGDINA(q).fit({"pre": before, "post": after}), "growth.skops")
    found = qml.diagnose(growth, X, occasions="term").filter(like="_probability")
    expected = growth.predict_proba({"pre": before, "post": after})
    np.testing.assert_allclose(found[: len(after)], expected["post"].loc[after.index])
    X.to_csv("x.csv")
    command("score", "growth.skops", "x.csv", "--occasion", "term", "--out", "new.csv")
    np.testing.assert_allclose(pd.read_csv("new.csv")[found.columns], found)
    with pytest.raises(InputError, match="knows no occasion 'later'"):
        qml.diagnose(growth, after.assign(term="later"), occasions="term")


def test_skills_by_degrees_grow_too(command, tmp_path):
    q = qml.simulate(n_attributes=2, n_items=14).q_matrix
    trial = qml.simulate_growth(q, learning={"a": 0.1, "b": 0.6}, n_persons=200, quality="good")
    X = pd.concat(
        table.assign(term=term, arm=trial.groups)
        for term, table in zip(["pre", "post"], trial.responses, strict=True)
    )[:-1]
    settings = {"occasions": "term", "groups": "arm", "method": None}
    found = {
        model: qml.analyze(X, q, model=model, **settings) for model in ("gdina", "partial-mastery")
    }
    by_classes, by_degrees = (analysis.growth for analysis in found.values())
    for name in "rates", "differences":
        one, other = (getattr(growth, name) for growth in (by_classes, by_degrees))
        assert other.columns.equals(one.columns)
        np.testing.assert_allclose(other["lower"], one["lower"][: len(other)], atol=0.08)
    assert (by_degrees.differences["lower"] > 0).all()
    assert by_degrees.by_person["tested_both"].sum() == 2 * 399
    assert "A1_level" in found["partial-mastery"].mastery
    assert found["partial-mastery"].write(tmp_path).is_file()
