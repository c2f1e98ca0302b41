import numpy as np
import pandas as pd
import pytest

import qml
from qml.analysis.files import Inputs

LAYOUT = dict.fromkeys(["sheet", "encoding", "id_column", "long", "attempt"])


@pytest.fixture
def files(practice, tmp_path):
    def write(log):
        log.to_csv(tmp_path / "log.csv", index=False)
        practice.q_matrix.rename_axis("item").to_csv(tmp_path / "q.csv")
        return tmp_path / "log.csv", tmp_path / "q.csv"

    return write


def find(paths, for_tests=(), **layout):
    return Inputs(paths, LAYOUT | layout, {}, None, None).practice(paths[1], for_tests)


def test_analyze_and_score_follow_a_log(practice, tracker, log, files, command, tmp_path):
    recorded = log.rename(columns={"user_id": "student"}).assign(name="Pupil " + log["user_id"])
    extra = recorded[:2].assign(item_id=["Item1", "survey"], correct=[9, 1])
    paths, out = files(pd.concat([recorded, extra])), tmp_path / "results"
    run = command("analyze", *paths, "--out", out, "--missing", 9)
    assert run.status == 0 and "as of the last answer" in " ".join(run.out.split())
    mastery = pd.read_csv(out / "mastery.csv", index_col="student")
    assert np.allclose(mastery["A1_probability"], tracker.predict_proba()["A1"], atol=1e-3)
    assert mastery.loc["P7", "name"] == "Pupil P7"
    assert "'survey'" in (out / "cleaning_log.csv").read_text(encoding="utf-8")
    curves = pd.read_csv(out / "learning_curves.csv").query("attribute == 'A1'")
    assert curves["observed"].iloc[0] == pytest.approx(
        log[log["item_id"].map(practice.q_matrix["A1"]) == 1]
        .groupby("user_id")["correct"]
        .first()
        .mean(),
        abs=1e-3,
    )
    assert not qml.load(out / "model.skops").states()

    run = command("score", out / "model.skops", paths[0], "--out", tmp_path / "new.csv")
    assert run.status == 0 and "last answer" in run.err
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "new.csv", index_col="student"), mastery)
    files(recorded[:1].assign(timestamp="2025/3/1 9:05"))
    assert command("score", out / "model.skops", paths[0]).status == 0
    run = command("score", out / "model.skops", paths[0], "--attempt", "first")
    assert run.status and "tracker" in run.err


def test_what_stays_a_test(log, files):
    assert find(files(log)) and not find(files(log), attempt="first")
    with pytest.warns(UserWarning, match="--group takes one answer"):
        assert not find(files(log), ["--group"])
    assert not find(files(qml.simulate_practice(150, 3, 30, 40, pace=0).log))
    test = log.drop_duplicates(["user_id", "item_id"])
    assert not find(
        files(
            pd.concat(
                [
                    test.assign(wave=1),
                    test.assign(wave=2, correct=1 - test["correct"] * (test.index % 5 == 0)),
                ]
            )
        )
    )


def test_a_table_without_learning_is_analysed_as_its_file_is(files):
    still = qml.simulate_practice(150, 3, 30, 40, pace=0)
    log = still.log.assign(form=still.log.index // 40 % 2).sample(frac=1, random_state=0)
    pairs = still.q_matrix.stack().loc[lambda entries: entries == 1].index
    settings = {"model": "dina", "method": None, "groups": "form"}
    with pytest.warns(UserWarning, match="No learning was found"):
        found = qml.analyze(log, pairs.to_frame(False, ["item_id", "skill"]), **settings)
    with pytest.warns(UserWarning, match="first attempt"):
        expected = qml.analyze(qml.read_responses(files(log)[0]), still.q_matrix, **settings)
    ours, theirs = (at.mastery["A1_probability"].sort_index() for at in (found, expected))
    assert np.allclose(ours, theirs, atol=1e-3)


def test_an_answer_written_once_for_each_skill_counts_once(practice, log, files):
    pairs = practice.q_matrix.stack().loc[lambda entries: entries == 1].index
    pairs = pairs.to_frame(False, ["item_id", "skill"])
    doubled = log.reset_index(names="order_id").merge(pairs).sort_values("skill")
    assert len(find(files(doubled))["practice"].lines) == len(log) < len(doubled)


def test_a_skill_of_unrelated_items_has_a_flat_curve(practice):
    practice = qml.simulate_practice(400, 3, 30, 40)
    log, q = practice.log.drop(columns="timestamp"), practice.q_matrix.assign(other=0)
    q.iloc[:6] = [0, 0, 0, 1]
    is_other = log["item_id"].isin(q.index[:6])
    log.loc[is_other, "correct"] = np.random.default_rng(0).integers(2, size=is_other.sum())
    analysis = qml.analyze(log, q)
    rises = analysis.attributes["learning_gain"] / analysis.attributes["learning_gain_se"]
    assert abs(rises["other"]) < 2.5 and (rises.drop("other") > 4).all()
    pd.testing.assert_frame_equal(qml.diagnose(analysis.model, log), analysis.mastery)
    with pytest.raises(qml.InputError, match="takes no 'groups'"):
        qml.analyze(log, q, groups="class")


def test_a_large_class_gets_a_row_for_each_skill_practised(practice, log, monkeypatch):
    wide = qml.analyze(log, practice.q_matrix).mastery
    monkeypatch.setattr("qml.analysis.tracking._MOST_WIDE_CELLS", 60)
    analysis = qml.analyze(log, practice.q_matrix)
    assert np.allclose(analysis.mastery["level"].unstack().loc[wide.index, "A2"], wide["A2_level"])
    assert "150 persons" in analysis.report()


def test_the_tags_of_a_tracked_log_are_used_as_given(practice, log):
    pairs = qml.analyze(log, practice.q_matrix).model.q
    used = pd.crosstab(pairs["item_id"], pairs["skill"]).reindex_like(practice.q_matrix)
    assert (used == practice.q_matrix).all().all()
